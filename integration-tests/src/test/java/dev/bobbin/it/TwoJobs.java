package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.it.jobs.Gates.Gate;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** A job in mid-stage that fills a cluster, and one that is queued behind it. */
final class TwoJobs {
  final GatedRun running;
  final GatedRun queued;
  private final RealCluster cluster;

  TwoJobs(RealCluster cluster, Path folder) throws IOException, YarnException {
    this.cluster = cluster;
    int nodes = cluster.nodes.size();
    running = new GatedRun(cluster, nodes, folder);
    running.runUpTo(Gate.MAP, nodes);
    // An executor leaves less than this of its node.
    queued =
        new GatedRun(
            cluster, 1, folder, "--conf", "bobbin.driver.memory=384m", "--executor-memory", "256m");
    assertThat(cluster.reportOf(queued.said("Submitted ")).getYarnApplicationState())
        .isEqualTo(YarnApplicationState.ACCEPTED);
  }

  /** Checks that both get the right result, in their first attempt and with no task run again. */
  void finishAtNoCost() throws IOException, InterruptedException, YarnException {
    for (GatedRun job : List.of(running, queued)) {
      assertThat(job.finish()).containsEntry("tasksRerun", 0L);
      assertThat(job.err()).doesNotContain("takes over", "Avoiding", "Could not");
      String id = job.said("Submitted ");
      await()
          .atMost(Duration.ofMinutes(1))
          .until(
              () -> cluster.reportOf(id).getFinalApplicationStatus(),
              FinalApplicationStatus.SUCCEEDED::equals);
      assertThat(cluster.reportOf(id).getCurrentApplicationAttemptId().getAttemptId()).isOne();
    }
  }
}
