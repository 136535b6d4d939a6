package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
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
      assertThat(job.counted("blocks")).isGreaterThan(job.counted("requests"));
      assertThat(job.counted("blocks")).isGreaterThan(job.counted("decoders"));
      assertThat(job.counted("blocksLeftToSpark")).isZero();
    }
  }

  /** Apart from the job above, since Spark decrypts no cached block that a service sends. */
  @Tag("heavy")
  @Test
  void aJobWithEncryptedFilesIsReadByThePlugin() throws Exception {
    try (SparkRun job = start(List.of("SQL", "SKEWED"), "spark.io.encryption.enabled=true")) {
      job.finish();
      assertThat(job.counted("blocks")).isGreaterThan(job.counted("requests"));
      assertThat(job.counted("blocksLeftToSpark")).isZero();
    }
  }

  /** To save time, each version is tried in one deploy mode here, and in the other one below. */
  @Test
  void aJobRerunsNothingWhenANodeManagerIsDownForLongerThanSparkRetries() throws Exception {
    runAcrossARestart(version.startsWith("3.") ? "cluster" : "client");
  }

  @Tag("heavy")
  @Test
  void theOtherDeployModeWorksToo() throws Exception {
    runAcrossARestart(version.startsWith("3.") ? "client" : "cluster");
  }

  private void runAcrossARestart(String mode) throws Exception {
    try (SparkRun job =
        start(
            List.of("SQL", "MERGED", "GATED"),
            "spark.submit.deployMode=" + mode,
            // These are Spark's defaults.
            "spark.shuffle.io.maxRetries=3",
            "spark.shuffle.io.retryWait=5s")) {
      int node = job.awaitGate().get(0);
      cluster.killNodeManager(node);
      job.openGate();
      await()
          .atMost(Duration.ofMinutes(2))
          .ignoreExceptions()
          .until(() -> job.counted("retries") > 3);
      cluster.startNode(node);
      job.finish();
      assertThat(job.counted("mapsWritten")).isPositive();
      assertThat(job.counted("mergedBlocks")).isPositive();
      assertThat(job.counted("blocksLeftToSpark")).isZero();
      if (mode.equals("client")) {
        assertThat(job.log())
            .containsOnlyOnce("Bobbin's plugin is active")
            .doesNotContain("is not Bobbin");
      }
    }
  }

  @Tag("heavy")
  @Test
  void allQueriesOfTpchAndTpcdsGiveTheSameRowsAsWithoutThePlugin() throws Exception {
    TpcSuites.write(folder.resolve("suites"));
    try (SparkRun job =
        start(
            List.of("QUERIES"),
            "spark.sql.ansi.enabled=false",
            // The cluster's settings list a codec that Spark does not have.
            "spark.hadoop.io.compression.codecs=org.apache.hadoop.io.compress.DefaultCodec")) {
      job.awaitEnd(Duration.ofMinutes(45));
      job.finish();
      List<String> results = Files.readAllLines(folder.resolve("yarn"));
      // Four of TPC-DS's 99 queries have two parts.
      assertThat(results).hasSize(22 + 103);
      assertThat(results.stream().filter(line -> line.contains(": 0 rows"))).hasSizeLessThan(30);
      assertThat(job.counted("mapsLeftToSpark") + job.counted("blocksLeftToSpark")).isZero();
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
      assertThat(job.counted("blocks")).isPositive();
    }
  }

  private SparkRun start(List<String> works, String... settings) throws IOException {
    return SparkRun.withPlugin(cluster, version, folder, works, settings);
  }
}
