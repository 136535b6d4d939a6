package dev.bobbin.spark.internal;

import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/** Spark 3 creates an executor's shuffle manager before it loads the job's JARs. */
public final class ClassPathCheck {
  private static final String JAR = "bobbin-spark-plugin.jar";
  private static final String CLASS_PATH = "spark.executor.extraClassPath";

  private ClassPathCheck() {}

  /** Returns a warning if the plugin is among the job's JARs, where that is not enough. */
  public static Optional<String> warningFor(SparkConf conf, String sparkVersion) {
    boolean shipped =
        Stream.of("spark.jars", "spark.yarn.dist.jars", "spark.yarn.secondary.jars")
            .anyMatch(key -> conf.get(key, "").contains(JAR));
    return shipped && sparkVersion.startsWith("3.") && !conf.get(CLASS_PATH, "").contains(JAR)
        ? Optional.of(
            "On Spark 3, executors do not find Bobbin's plugin through --jars alone. Add --conf %s=%s"
                .formatted(CLASS_PATH, JAR))
        : Optional.empty();
  }
}
