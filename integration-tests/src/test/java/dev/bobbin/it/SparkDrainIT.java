package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Nodes of a real cluster that leave, or die, under Spark. To save time, CI tries one version of
 * each.
 */
@Tag("cluster")
@Order(RealCluster.LAST)
@ExtendWith(RealCluster.Shared.class)
class SparkDrainIT {
  private final RealCluster cluster;
  @TempDir Path folder;

  SparkDrainIT(RealCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void aNodeLeavesInTheMiddleOfAStageAndNoTaskRunsAgain() throws Exception {
    leaveInMidStage("4.3.0");
  }

  @Tag("heavy")
  @Test
  void aNodeLeavesUnderSpark3Too() throws Exception {
    leaveInMidStage("3.5.9");
  }

  private void leaveInMidStage(String version) throws Exception {
    try (SparkRun job = SparkRun.withPlugin(cluster, version, folder, List.of("GATED"))) {
      int node = job.awaitGate().get(0);
      cluster.decommission(node);
      job.awaitLog("gets no more tasks");
      job.openGateOn(node);
      cluster.drain(node);
      cluster.scrap(node);
      job.openGate();
      job.finish();
    }
  }

  @Test
  void aNodeDiesWithItsContainersAndNoReplicatedMapRunsAgain() throws Exception {
    dieInMidStage("3.5.9");
  }

  @Tag("heavy")
  @Test
  void aNodeDiesUnderSpark4Too() throws Exception {
    dieInMidStage("4.3.0");
  }

  private void dieInMidStage(String version) throws Exception {
    try (SparkRun job =
        SparkRun.withPlugin(
            cluster,
            version,
            folder,
            List.of("GATED"),
            "spark.bobbin.replicas=2",
            // For so long the driver waits to hear from YARN why an executor has gone.
            "spark.rpc.askTimeout=15s")) {
      cluster.scrap(job.awaitGate().get(0));
      job.openGate();
      assertThat(job.finishWithAnyRetries())
          .containsEntry("stagesRerun", 0L)
          .containsEntry("fetchesFailed", 0L);
      assertThat(job.counted("readsMoved")).isPositive();
    }
  }

  @Tag("heavy")
  @ParameterizedTest
  @ValueSource(strings = {"3.5.9", "4.3.0"})
  void everyNodeButTheMastersIsReplacedBetweenTwoStagesAndNoCachedBlockIsComputedAgain(
      String version) throws Exception {
    try (SparkRun job = SparkRun.withPlugin(cluster, version, folder, List.of("PAUSED"))) {
      job.awaitPause();
      for (int node : job.awaitGate()) {
        cluster.drain(node);
        cluster.scrap(node);
        cluster.startNode(node);
      }
      job.openGate();
      job.finish();
    }
  }

  @Tag("heavy")
  @Test
  void theCommandNamesSparkWithoutThePlugin() throws Exception {
    try (SparkRun job = new SparkRun(cluster, "4.3.0", folder, List.of("GATED"))) {
      int node = job.awaitGate().get(0);
      cluster.decommission(node);
      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(
              () ->
                  assertThat(
                          cluster
                              .bobbin()
                              .start("drain", "node" + node, "--json")
                              .exitsWith(3)
                              .out())
                      .contains("Spark without Bobbin", "\"drained\": false"));
      cluster.decommission();
      job.openGate();
      job.finish();
    }
  }
}
