package dev.bobbin.cli.internal;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The folder that holds Bobbin's JARs and configuration. */
public record Home(Path root) {
  static Home ofThisProcess() {
    return new Home(
        Path.of(requireNonNull(System.getProperty("bobbin.home"), "Start Bobbin with bin/bobbin")));
  }

  public Path serviceJar() {
    return root.resolve("bobbin-aux-service.jar");
  }

  public Path examplesJar() {
    return root.resolve("bobbin-examples.jar");
  }

  public Path conf(String name) {
    return root.resolve("conf").resolve(name);
  }

  Path containerFolder() {
    return root.resolve("lib/container");
  }

  /** Returns the JARs that every container needs. */
  public List<Path> containerJars() throws IOException {
    try (Stream<Path> jars = Files.list(containerFolder())) {
      return jars.filter(jar -> jar.toString().endsWith(".jar")).sorted().toList();
    }
  }
}
