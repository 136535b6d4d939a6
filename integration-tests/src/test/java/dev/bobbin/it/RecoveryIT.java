package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.it.jobs.GatedJob;
import dev.bobbin.it.jobs.Gates;
import dev.bobbin.it.jobs.Gates.Gate;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** A job's right result, and what it costs, when the processes of a real cluster are killed. */
@Tag("cluster")
@Order(RealCluster.LAST)
@ExtendWith(RealCluster.Shared.class)
class RecoveryIT {
  private final RealCluster cluster;
  @TempDir Path folder;

  RecoveryIT(RealCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void writesAndFetchesResumeAfterANodeManagerIsKilledAndNoTaskRunsAgain() throws Exception {
    GatedRun job = new GatedRun(cluster, folder, "--level", "DISK_ONLY");
    for (Gate gate : List.of(Gate.LOAD, Gate.REDUCE)) {
      job.runUpTo(gate, 3);
      int node = gate == Gate.LOAD ? job.driver().node() : job.nodeWithoutDriver(gate);
      assertThat(cluster.blockFiles(node)).isNotEmpty();
      cluster.killNodeManager(node);
      job.open(gate);
      cluster.startNode(node);
    }

    Map<String, Long> counters = job.finish();
    assertThat(counters).containsEntry("tasksRerun", 0L);
    assertThat(counters.get("nodeRetries")).isPositive();
    assertThat(job.visits(Gate.LOAD)).hasSize(GatedJob.MAPS);
  }

  @Test
  @Tag("heavy")
  void aNodeWithNoContainerLeftServesItsMapsAgainAfterItIsKilled() throws Exception {
    GatedRun job = new GatedRun(cluster, folder, "--conf", "bobbin.executor.idle-timeout=3s");
    job.runUpTo(Gate.BETWEEN, 1);
    int node = job.nodeWithoutDriver(Gate.MAP);
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> job.visits(Gate.MAP).stream().allMatch(visit -> visit.process().isEmpty()));
    cluster.killNodeManager(node);
    job.open(Gate.BETWEEN);
    job.runUpTo(Gate.REDUCE, 1);
    job.open(Gate.REDUCE);
    cluster.startNode(node);

    assertThat(job.finish()).containsEntry("tasksRerun", 0L);
  }

  @Tag("heavy")
  @Test
  void theFilesOfAnApplicationThatEndedWhileANodeManagerWasAwayAreRemoved() throws Exception {
    GatedRun job = new GatedRun(cluster, folder);
    job.runUpTo(Gate.BETWEEN, 1);
    int node = job.nodeWithoutDriver(Gate.MAP);
    cluster.killNodeManager(node);
    cluster.killApplications();
    job.awaitNotice("KILLED");
    assertThat(cluster.blockFiles(node)).isNotEmpty();

    cluster.startNode(node);

    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(() -> assertThat(cluster.blockFiles(node)).isEmpty());
  }

  @Tag("heavy")
  @Test
  void aNodeManagerThatRestartsWithoutRecoveryCostsItsMapsWithNoWait() throws Exception {
    GatedRun job = new GatedRun(cluster, folder, "--conf", "bobbin.node.timeout=1h");
    job.runUpTo(Gate.BETWEEN, 1);
    int node = job.nodeWithoutDriver(Gate.MAP);
    List<Integer> lost = mapsOn(job, node);
    cluster.killNodeManager(node);
    cluster.startNode(node, YarnConfiguration.NM_RECOVERY_ENABLED + "=false");

    job.finish();
    assertThat(mapsRunAgain(job)).isEqualTo(lost);
  }

  @Test
  void aNodeThatIsLostDuringAFetchCostsOneRoundAndOnlyWhatWasThere() throws Exception {
    GatedRun job =
        new GatedRun(
            cluster,
            folder,
            "--conf",
            "bobbin.node.timeout=3s",
            "--level",
            "MEMORY_AND_DISK_SER_2");
    job.runUpTo(Gate.REDUCE, 3);
    int node = job.nodeWithoutDriver(Gate.MAP);
    List<Integer> lost = mapsOn(job, node);

    cluster.killNode(node);

    job.finish();
    assertThat(mapsRunAgain(job)).isEqualTo(lost);
    assertThat(job.visits(Gate.LOAD)).as("recovery stops at the replicas").hasSize(GatedJob.MAPS);
    assertThat(job.err().lines().filter(line -> line.contains("will be made again")))
        .hasSizeLessThanOrEqualTo(1);
  }

  @Test
  void anExecutorThatIsKilledIsReplacedAndItsMapsAreKept() throws Exception {
    GatedRun job = new GatedRun(cluster, folder);
    job.runUpTo(Gate.REDUCE, 3).get(0).kill();

    assertThat(job.runUpTo(Gate.REDUCE, 4)).extracting(Gates.Visit::pid).doesNotHaveDuplicates();
    assertThat(job.finish()).containsEntry("tasksRerun", 1L);
    assertThat(mapsRunAgain(job)).isEmpty();
  }

  @Test
  void preemptionIsNotHeldAgainstATask() throws Exception {
    GatedRun job = new GatedRun(cluster, folder, "--conf", "bobbin.task.tries=1");
    job.runUpTo(Gate.REDUCE, 3);

    cluster
        .bobbin()
        .succeeds(
            "run",
            "wordcount",
            Files.writeString(folder.resolve("words"), "word").toUri(),
            "--queue",
            "urgent",
            "--executors",
            1);

    job.awaitNotice("was preempted");
    job.finish();
    assertThat(mapsRunAgain(job)).isEmpty();
  }

  @Test
  void theNextAttemptClearsWhatADriverThatWasKilledLeftAndCommitsOnce() throws Exception {
    GatedRun job = new GatedRun(cluster, folder);
    job.runUpTo(Gate.COMMIT, 1).get(0).kill();

    job.runUpTo(Gate.COMMIT, 2);
    await()
        .untilAsserted(
            () ->
                assertThat(cluster.nodes)
                    .flatMap(cluster::blockFiles)
                    .isNotEmpty()
                    .allMatch(file -> file.toString().matches(".*/application_[0-9_]+/2/.*")));
    job.finish();
    assertThat(job.err()).contains("attempt 2 takes over");
  }

  @Test
  void aNodeThatIsBeingDecommissionedGetsNoNewWorkAndStillServes() throws Exception {
    GatedRun job = new GatedRun(cluster, folder);
    job.runUpTo(Gate.BETWEEN, 1);
    int node = job.nodeWithoutDriver(Gate.MAP);

    cluster.decommission(node);

    job.awaitNotice("decommissioning its node");
    job.runUpTo(Gate.REDUCE, 2);
    job.open(Gate.REDUCE);
    job.runUpTo(Gate.COMMIT, 1);
    // Or the NodeManager would stop when the job ends.
    cluster.decommission();
    assertThat(job.finish()).containsEntry("tasksRerun", 0L);
    assertThat(job.visits(Gate.REDUCE)).noneMatch(visit -> visit.node() == node);
  }

  @Test
  void aResourceManagerThatIsAwayForLongCostsNoJobAnything() throws Exception {
    TwoJobs jobs = new TwoJobs(cluster, folder);

    cluster.daemons.kill("rm");
    jobs.running.runUpTo(Gate.REDUCE, 3);
    // The command says so when a call has given up, after 20 s.
    jobs.queued.awaitNotice("The ResourceManager does not answer");
    cluster.startResourceManager("rm");

    jobs.finishAtNoCost();
  }

  @Test
  void aJobThatCouldNotBeKilledKeepsItsFilesAndFinishes() throws Exception {
    GatedRun job = new GatedRun(cluster, 1, folder, "--conf", "bobbin.network.timeout=5s");
    job.runUpTo(Gate.COMMIT, 1);
    String id = job.said("Submitted ");
    cluster.daemons.kill("rm");

    job.interrupt();

    assertThat(job.err()).contains("yarn application -kill " + id);
    cluster.startResourceManager("rm");
    job.open(Gate.COMMIT);
    await().atMost(Duration.ofMinutes(1)).untilAsserted(job::checkOutput);
  }

  private static List<Integer> mapsOn(GatedRun job, int node) {
    return job.visits(Gate.MAP).stream()
        .filter(visit -> visit.node() == node)
        .map(Gates.Visit::partition)
        .sorted()
        .toList();
  }

  private static List<Integer> mapsRunAgain(GatedRun job) {
    return job.visits(Gate.MAP).stream()
        .filter(visit -> visit.attempt() > 0)
        .map(Gates.Visit::partition)
        .sorted()
        .toList();
  }
}
