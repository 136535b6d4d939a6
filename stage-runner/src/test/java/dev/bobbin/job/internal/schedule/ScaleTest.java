package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("small-heap")
class ScaleTest {
  @Test
  void aShuffleOfFiftyThousandByFiftyThousandOnAThousandNodesFitsIn64Megabytes() {
    assertThat(Runtime.getRuntime().maxMemory()).isLessThanOrEqualTo(64 << 20);
    SimulatedCluster cluster = new SimulatedCluster(1000);
    LineageNode shuffle = cluster.shuffle("map", 50_000, true);
    assertThat(cluster.locations(shuffle.group.id()).getNodesCount()).isEqualTo(1000);
    cluster.killNode(7);
    assertThat(cluster.run("reduce", 50_000, shuffle)).hasSize(50_000);
    assertThat(cluster.runs).as("every task once, and the lost node's maps again").hasSize(100_050);
  }
}
