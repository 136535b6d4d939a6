package dev.bobbin.cli.internal;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The folder in which {@code bin/bobbin} looks for archives of classes that are parsed and verified
 * already, which halve a JVM's start. It belongs to one user, JDK and set of JARs. Until it has
 * them, the command's JVM lists the classes that it loads, and the first job that succeeds has
 * {@link ClassArchiver} make them from that list.
 *
 * @param loadedClasses the list that this JVM is writing, if it is
 */
record ClassCache(@Nullable Path folder, @Nullable Path loadedClasses) {
  static final String COMMAND_ARCHIVE = "command.jsa";
  static final String CONTAINER_ARCHIVES = "containers";

  static ClassCache ofThisProcess() {
    return new ClassCache(pathIn("bobbin.class-cache"), pathIn("bobbin.class-list"));
  }

  private static @Nullable Path pathIn(String property) {
    String path = System.getProperty(property);
    return path == null ? null : Path.of(path);
  }

  @Nullable Path containerArchive() {
    File[] archives =
        folder == null ? null : folder.resolve(CONTAINER_ARCHIVES).toFile().listFiles();
    return archives == null || archives.length == 0 ? null : archives[0].toPath();
  }

  /** Starts to make the archives if they are missing, in a process that outlives this one. */
  void fill(Home home) {
    if (folder == null || loadedClasses == null) {
      return;
    }
    List<String> command = new ArrayList<>(List.of("nice", ClassArchiver.JAVA));
    command.addAll(List.of("-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(ClassArchiver.class.getName(), home.root().toString()));
    try {
      new ProcessBuilder(command)
          .directory(folder.toFile())
          .redirectInput(loadedClasses.toFile())
          .redirectErrorStream(true)
          .redirectOutput(Redirect.appendTo(folder.resolve("log").toFile()))
          .start();
    } catch (IOException e) {
      LoggerFactory.getLogger(ClassCache.class).info("Cannot make class archives", e);
    }
  }
}
