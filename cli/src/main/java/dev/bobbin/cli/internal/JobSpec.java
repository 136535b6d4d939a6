package dev.bobbin.cli.internal;

import java.nio.file.Path;
import java.util.List;

/**
 * A job's JAR, main class and arguments.
 *
 * @param inputs the paths that the job is known to read, which are checked before it starts
 */
record JobSpec(Path jar, String mainClass, List<String> arguments, List<String> inputs) {
  String name() {
    return mainClass.substring(mainClass.lastIndexOf('.') + 1);
  }
}
