package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** The jobs of {@link SparkIT}, with the release's plugin added as the manual says. */
@Tag("cluster")
@Order(RealCluster.LAST)
@ExtendWith(RealCluster.Shared.class)
@ParameterizedClass
@ValueSource(strings = {"3.5.9", "4.3.0"})
class SparkPluginIT {
  private static final String JAR = "bobbin-spark-plugin.jar";

  private final String version;
  private final RealCluster cluster;
  @TempDir Path folder;

  SparkPluginIT(String version, RealCluster cluster) {
    this.version = version;
    this.cluster = cluster;
  }

  @Tag("heavy")
  @Test
  void aSecuredJobReadsEveryBlockInBundles() throws Exception {
    for (int node : cluster.nodes) {
      cluster.restartNodeWith(node, "spark.authenticate=true");
    }
    try (SparkRun job =
        start(
            List.of("SQL", "SKEWED", "RELEASED"),
            "spark.authenticate=true",
            "spark.dynamicAllocation.executorIdleTimeout=20s",
            "spark.shuffle.service.fetch.rdd.enabled=true")) {
      job.finish();
      assertThat(folder.resolve("yarn")).content().contains("coalesced and split: true");
      assertThat(counted("blocks")).isGreaterThan(counted("requests"));
      assertThat(counted("blocks")).isGreaterThan(counted("decoders"));
      assertThat(counted("blocksLeftToSpark")).isZero();
    }
  }

  @Test
  void aJobRerunsNothingWhenANodeManagerIsKilled() throws Exception {
    try (SparkRun job = start(List.of("SQL", "GATED"), "spark.io.encryption.enabled=true")) {
      job.finishAcrossARestart();
      assertThat(counted("blocks")).isPositive();
      assertThat(counted("blocksLeftToSpark")).as("while the node was down").isPositive();
    }
  }

  @Tag("heavy")
  @Test
  void aLostNodeMakesSparkRetryTheStage() throws Exception {
    try (SparkRun job =
        start(
            List.of("GATED"),
            "spark.shuffle.io.maxRetries=1",
            // For so long the driver waits to hear from YARN why an executor has gone.
            "spark.rpc.askTimeout=30s")) {
      cluster.killNode(job.awaitGate().get(0));
      job.openGate();
      assertThat(job.finishWithAnyRetries())
          .extractingByKeys("fetchesFailed", "stagesRerun")
          .allMatch(count -> count > 0);
      assertThat(counted("blocks")).isPositive();
    }
  }

  private SparkRun start(List<String> works, String... settings) throws IOException {
    String sink = "spark.metrics.conf.executor.sink.csv.";
    Stream<String> plugin =
        Stream.of(
            "spark.shuffle.manager=dev.bobbin.spark.BobbinShuffleManager",
            "spark.jars=" + Bobbin.HOME.root().resolve(JAR).toUri(),
            "spark.executor.extraClassPath=" + JAR,
            sink + "class=org.apache.spark.metrics.sink.CsvSink",
            sink + "period=1",
            sink
                + "directory="
                + Daemons.openToAll(Files.createDirectory(folder.resolve("metrics"))));
    return new SparkRun(
        cluster,
        version,
        folder,
        works,
        Stream.concat(plugin, Stream.of(settings)).toArray(String[]::new));
  }

  /** Adds up what each executor has reported last. */
  private long counted(String name) throws IOException {
    long total = 0;
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(folder.resolve("metrics"), "*.Bobbin." + name + ".csv")) {
      for (Path file : files) {
        String samples = Files.readString(file).strip();
        total += Long.parseLong(samples.substring(samples.lastIndexOf(',') + 1));
      }
    }
    return total;
  }
}
