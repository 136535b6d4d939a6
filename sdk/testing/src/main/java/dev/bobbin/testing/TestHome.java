package dev.bobbin.testing;

import static java.util.Objects.requireNonNull;

import dev.bobbin.cli.internal.ClassPathJar;
import dev.bobbin.cli.internal.Home;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileUtil;

/** A temporary folder laid out like a release, from this library's resources and the class path. */
final class TestHome implements AutoCloseable {
  private static final List<String> RESOURCES =
      List.of("bobbin-aux-service.jar", "conf/yarn-site.xml", "conf/log4j.properties");

  private final Path root = Files.createTempDirectory("bobbin-home-");

  TestHome() throws IOException {
    Files.createDirectory(root.resolve("conf"));
    Files.createDirectory(hadoopConfDir());
    Files.createDirectories(requireNonNull(classPathJar().getParent()));
    for (String name : RESOURCES) {
      try (InputStream in = TestHome.class.getResourceAsStream(name)) {
        Files.copy(in, root.resolve(name));
      }
    }
    String[] classPath = System.getProperty("java.class.path").split(File.pathSeparator);
    Files.write(classPathJar(), ClassPathJar.of(Stream.of(classPath).map(Path::of).toList()));
  }

  Home home() {
    return new Home(root);
  }

  Path hadoopConfDir() {
    return root.resolve("hadoop conf");
  }

  /** Returns a JAR whose manifest lists this JVM's class path: Bobbin, Hadoop and the job. */
  Path classPathJar() {
    return root.resolve("lib/container/class-path.jar");
  }

  @Override
  public void close() {
    FileUtil.fullyDelete(root.toFile());
  }
}
