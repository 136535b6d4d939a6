package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stock Spark, with Bobbin installed as {@code spark_shuffle}. */
@Tag("cluster")
@Order(RealCluster.LAST)
@ExtendWith(RealCluster.Shared.class)
@ParameterizedClass
@ValueSource(strings = {"3.5.9", "4.3.0"})
class SparkIT {
  private final String version;
  private final RealCluster cluster;
  @TempDir Path folder;

  SparkIT(String version, RealCluster cluster) {
    this.version = version;
    this.cluster = cluster;
  }

  @Test
  void aJobRerunsNothingWhenANodeManagerIsKilled() throws Exception {
    try (SparkRun job = start(List.of("SQL", "GATED"))) {
      job.finishAcrossARestart();
    }
  }

  @Tag("heavy")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.authenticate=true",
        "spark.authenticate=true spark.network.crypto.enabled=true spark.network.crypto.authEngineVersion=2 spark.network.crypto.cipher=AES/GCM/NoPadding"
      })
  void soDoesASecuredOne(String security) throws Exception {
    String[] settings = security.split(" ");
    for (int node : cluster.nodes) {
      cluster.restartNodeWith(node, settings);
    }
    try (SparkRun job = start(List.of("SQL", "GATED"), settings)) {
      job.finishAcrossARestart(settings);
    }
  }

  @Tag("heavy")
  @Test
  void shuffleFilesAndCachedBlocksOutliveTheirExecutors() throws Exception {
    try (SparkRun job =
        start(
            List.of("RELEASED"),
            "spark.dynamicAllocation.executorIdleTimeout=20s",
            "spark.shuffle.service.fetch.rdd.enabled=true")) {
      Map<String, Long> counters = job.finish();
      assertThat(counters.get("executorsRemoved")).isGreaterThanOrEqualTo(2);
      assertThat(counters.get("shuffleRecordsWritten"))
          .as("each of 8 maps ran once")
          .isLessThanOrEqualTo(8 * 3000);
    }
  }

  @Tag("heavy")
  @Test
  void theOldProtocolStreamsToDisk() throws Exception {
    try (SparkRun job =
        start(
            List.of("SQL"),
            "spark.shuffle.useOldFetchProtocol=true",
            "spark.network.maxRemoteBlockSizeFetchToMem=1")) {
      assertThat(job.finish().get("remoteBytesToDisk")).isPositive();
    }
  }

  /** Any wait for a merge would outlast the test's timeout. */
  @Tag("heavy")
  @Test
  void aJobWithPushBasedShuffleWaitsForNothing() throws Exception {
    try (SparkRun job =
        start(
            List.of("SQL"),
            "spark.shuffle.push.enabled=true",
            "spark.serializer=org.apache.spark.serializer.KryoSerializer",
            "spark.shuffle.push.mergersMinStaticThreshold=1",
            "spark.shuffle.push.minShuffleSizeToWait=1",
            "spark.shuffle.push.finalize.timeout=1h",
            "spark.shuffle.push.results.timeout=1h")) {
      job.finish();
      assertThat(job.log()).contains("finalizing the shuffle merge");
    }
  }

  private SparkRun start(List<String> works, String... settings) throws IOException {
    return new SparkRun(cluster, version, folder, works, settings);
  }
}
