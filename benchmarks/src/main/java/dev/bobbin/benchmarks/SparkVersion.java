package dev.bobbin.benchmarks;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A release of Spark that is measured. Only the rows of the plugin use the older one. */
enum SparkVersion {
  V4("4.3.0", "spark-"),
  V3("3.5.9", "spark3-");

  /** Starts the names of its rows. */
  final String prefix;

  private final Path lib;

  SparkVersion(String number, String prefix) {
    this.prefix = prefix;
    lib = Harness.CHECKOUT.resolve("integration-tests/spark-jars/" + number + "/target/lib");
  }

  String jars() {
    return lib + "/*";
  }

  /** Asks Spark's launcher, which is not on this class path, which JVM options Spark needs. */
  List<String> javaOptions() throws IOException {
    try (DirectoryStream<Path> jars = Files.newDirectoryStream(lib, "spark-launcher*");
        URLClassLoader loader =
            new URLClassLoader(new URL[] {jars.iterator().next().toUri().toURL()})) {
      Class<?> options = loader.loadClass("org.apache.spark.launcher.JavaModuleOptions");
      return List.of(((String) options.getMethod("defaultModuleOptions").invoke(null)).split(" "));
    } catch (ReflectiveOperationException e) {
      throw new IOException(e);
    }
  }
}
