package dev.bobbin.sparktests;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.EnabledOnJre;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/**
 * The plugin on the releases of Spark that the other tests do not use, each in a JVM of its own.
 */
class PluginVersionsIT {
  private static final String STARTED = "The driver has started";

  @TempDir Path folder;

  /** Sorts four numbers and adds up a hundred, in local mode. */
  static final class Driver {
    private Driver() {}

    public static void main(String[] args) {
      SparkConf conf =
          new SparkConf()
              .setMaster("local[1]")
              .setAppName("version")
              .set("spark.ui.enabled", "false")
              .set("spark.driver.host", "localhost")
              .set("spark.driver.bindAddress", "127.0.0.1")
              .set("spark.local.dir", args[0])
              .set("spark.shuffle.manager", "dev.bobbin.spark.BobbinShuffleManager")
              .set("spark.shuffle.service.enabled", "true");
      try (JavaSparkContext spark = new JavaSparkContext(conf)) {
        System.out.println(STARTED);
        System.out.println(
            spark
                .parallelize(List.of(3, 1, 4, 2), 2)
                .mapToPair(number -> new Tuple2<>(number, number))
                .sortByKey()
                .keys()
                .collect());
        System.out.println(
            SparkSession.builder()
                .getOrCreate()
                .sql("SELECT sum(id) FROM (SELECT /*+ REPARTITION(3, id) */ id FROM range(100))")
                .collectAsList());
      }
    }
  }

  @Test
  void anOlderSparkFailsAsItsDriverStartsAndIsToldWhichVersionsWork() throws Exception {
    assertThat(outputOn("3.3.4", 1))
        .contains("does not work with Spark 3.3.4", "3.4 to 4.3", "spark.shuffle.manager")
        .doesNotContain(STARTED);
  }

  @Test
  @EnabledOnJre(value = JRE.JAVA_17, disabledReason = "Spark 3.4 runs on no later Java")
  void theOldestSparkThatHasAllItNeedsIsNotRefused() throws Exception {
    checkJobOn("3.4.4");
  }

  @Test
  @EnabledForJreRange(max = JRE.JAVA_21, disabledReason = "Spark 4.0 runs on no later Java")
  void aSpark4WithoutRowChecksumsIsNotRefused() throws Exception {
    checkJobOn("4.0.5");
  }

  private void checkJobOn(String version) throws Exception {
    assertThat(outputOn(version, 0))
        .contains(STARTED, "[1, 2, 3, 4]", "[[4950]]")
        .containsOnlyOnce("Bobbin's plugin is active");
  }

  private String outputOn(String version, int exitCode) throws Exception {
    Path log = folder.resolve("log");
    Process driver =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED",
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                "-cp",
                String.join(
                    File.pathSeparator,
                    "target/test-classes",
                    System.getProperty("plugin.jar"),
                    SparkRelease.jarsOf(version) + "/*"),
                Driver.class.getName(),
                folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertThat(driver.waitFor(5, MINUTES)).isTrue();
    } finally {
      driver.destroyForcibly();
    }
    String output = Files.readString(log);
    assertThat(driver.exitValue()).as(output).isEqualTo(exitCode);
    return output;
  }
}
