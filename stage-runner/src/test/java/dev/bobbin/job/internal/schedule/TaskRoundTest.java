package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.SimulatedCluster.Run;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.NodeId;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Retries, bad executors and nodes, and stragglers. A task has three tries. */
class TaskRoundTest {
  private static final Duration QUICK = Duration.ofMillis(10);
  private static final Duration FOR_EVER = Duration.ofDays(1);

  private SimulatedCluster cluster = new SimulatedCluster(3);

  @Test
  void aTaskThatFailsIsTriedOnAnotherExecutor() {
    failQuicklyWhere(run -> run.executor().id().container().equals("executor0"), QUICK);
    assertThat(cluster.run("work", 3)).containsExactly(1, 0, 0);
    assertThat(cluster.counters.get(Counter.TASKS_RERUN)).isEqualTo(1);
  }

  @Test
  void aTaskThatAlwaysFailsEndsTheStageWithItsFirstCause() {
    cluster.beforeTask = run -> Optional.of("cause " + run.attempt());
    assertThatThrownBy(() -> cluster.run("work", 1))
        .isInstanceOf(StageFailedException.class)
        .hasMessage("Task 0 of 'work' failed 3 times. The first cause:\ncause 0");
    assertThat(cluster.launched).extracting(Run::executor).doesNotHaveDuplicates();
  }

  @Test
  void aBadNodeIsExcludedHoweverSlowTheOthersAre() {
    cluster.addExecutor(0, 1);
    failQuicklyWhere(TaskRoundTest::onHostZero, Duration.ofMinutes(5));

    assertThat(cluster.run("work", 100)).allMatch(attempt -> attempt <= 1);

    assertThat(cluster.excluded).extracting(NodeId::host).containsExactly("host0");
    assertThat(cluster.launched)
        .filteredOn(TaskRoundTest::onHostZero)
        .hasSizeLessThanOrEqualTo(ExecutorHealth.FAILURE_LIMIT + 1);
  }

  @Test
  void failuresAddUpOverStages() {
    failQuicklyWhere(TaskRoundTest::onHostZero, QUICK);
    IntStream.range(0, 10).forEach(stage -> cluster.run("work", 1));
    assertThat(cluster.launched)
        .filteredOn(TaskRoundTest::onHostZero)
        .hasSize(ExecutorHealth.FAILURE_LIMIT);
    assertThat(cluster.excluded).hasSize(1);
  }

  @Test
  void aBadExecutorOnTheOnlyNodeIsReplaced() {
    cluster = oneNode(1, 1);
    failQuicklyWhere(
        run -> run.executor().id().container().equals("executor0"), Duration.ofMinutes(5));
    assertThat(cluster.run("work", 20)).hasSize(20);
    assertThat(cluster.replaced)
        .extracting(member -> member.id().container())
        .containsExactly("executor0");
    assertThat(cluster.excluded).isEmpty();
  }

  @Test
  void aJobWhoseOnlyNodeIsBadGetsAnExecutorOnAnother() {
    cluster = new SimulatedCluster(1);
    cluster.addExecutor(0, 2);
    failQuicklyWhere(TaskRoundTest::onHostZero, QUICK);
    assertThat(cluster.run("work", 50)).hasSize(50);
    assertThat(cluster.excluded).extracting(NodeId::host).containsExactly("host0");
  }

  @Test
  void aJobWhoseOnlyExecutorIsBadGetsAnother() {
    cluster = oneNode(1);
    failQuicklyWhere(run -> run.executor().id().container().equals("executor0"), QUICK);
    assertThat(cluster.run("work", 1)).containsExactly(2);
  }

  @Test
  void aLastTryDoesNotWaitForEverForAnotherNode() {
    cluster = new SimulatedCluster(1);
    cluster.hasRoom = false;
    failQuicklyWhere(run -> run.attempt() < 2, QUICK);
    assertThat(cluster.run("work", 5)).containsOnly(2);
    assertThat(elapsed()).isLessThan(Duration.ofSeconds(31));
  }

  @Test
  void tasksThatFailEverywhereAreHeldAgainstNoNode() {
    failQuicklyWhere(run -> run.stage().equals("broken"), QUICK);
    assertThatThrownBy(() -> cluster.run("broken", 100)).isInstanceOf(StageFailedException.class);
    cluster.takeRuns();
    cluster.run("sound", 30);
    assertThat(cluster.replaced).isEmpty();
    assertThat(cluster.runs.stream().map(Run::executor).distinct()).hasSize(3);
  }

  @Test
  void aStragglerRunsAgainOnAnotherNodeAndOnlyThatAttemptCounts() {
    cluster.addExecutor(0, 1);
    cluster.duration =
        run ->
            run.partition() == 0 && run.attempt() == 0 && run.stage().equals("map")
                ? Duration.ofSeconds(8)
                : QUICK;

    LineageNode shuffle = cluster.shuffle("map", 10, true);

    assertThat(elapsed()).isBetween(Duration.ofSeconds(5), Duration.ofSeconds(6));
    assertThat(cluster.launched)
        .filteredOn(run -> run.partition() == 0)
        .extracting(run -> run.executor().node())
        .hasSize(2)
        .doesNotHaveDuplicates();
    assertThat(cluster.counters.get(Counter.TASKS_SPECULATED)).isEqualTo(1);
    assertThat(cluster.counters.get(Counter.TASKS_RERUN)).isZero();
    cluster.run("reduce", 2000, shuffle);
    assertThat(cluster.discarded)
        .extracting(StoredOutput::block)
        .containsExactly(new BlockId.ShuffleData(shuffle.group.id(), 0, 0));
  }

  @Test
  void aNodeOnWhichTasksHangIsExcluded() {
    cluster.addExecutor(0, 4);
    cluster.duration = run -> onHostZero(run) ? FOR_EVER : QUICK;
    IntStream.range(0, 3).forEach(stage -> cluster.run("work", 8));
    assertThat(cluster.excluded).extracting(NodeId::host).containsExactly("host0");
    assertThat(cluster.run("alone", 1)).containsExactly(0);
  }

  @Test
  void theFirstAttemptCountsIfItEndsFirst() {
    cluster.duration = run -> run.partition() == 3 ? Duration.ofSeconds(8) : QUICK;
    assertThat(cluster.run("skewed", 10)).containsOnly(0);
    assertThat(cluster.launched).hasSize(11);
  }

  @Test
  void tasksThatAreAllSlowAreNoStragglers() {
    cluster.duration = run -> Duration.ofSeconds(60 + 10L * run.partition());
    cluster.run("work", 10);
    assertThat(cluster.launched).hasSize(10);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 10})
  void aHungTaskRunsAgainBesideItselfIfThereIsNoOtherExecutor(int tasks) {
    cluster = oneNode(2);
    cluster.duration = run -> run.partition() == 0 && run.attempt() == 0 ? FOR_EVER : QUICK;
    assertThat(cluster.run("work", tasks)).startsWith(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void hungTasksInEverySlotBringOneMoreExecutor(int executors) {
    cluster = new SimulatedCluster(executors);
    cluster.duration =
        run ->
            run.partition() >= 3 && run.partition() < 3 + executors && run.attempt() == 0
                ? FOR_EVER
                : QUICK;
    assertThat(cluster.run("work", 10).get(3)).isEqualTo(1);
    assertThat(elapsed()).isLessThan(Duration.ofMinutes(1));
  }

  @Test
  void twoAttemptsThatComputeOneRandomPartitionCostNoRecovery() {
    LineageNode cache = cluster.cache("random", 6);
    // The first attempt has its digest accepted. The second computes other records meanwhile.
    cluster.records = run -> run.attempt() == 1 ? 1 : 0;
    cluster.duration =
        run -> run.partition() == 0 && run.attempt() == 0 ? Duration.ofSeconds(15) : QUICK;
    cluster.lineage.matchesDigest(cache.group.id(), 0, Lineages.digest(0));

    assertThat(cluster.run("work", 6, cache)).containsExactly(2, 0, 0, 0, 0, 0);

    assertThat(cluster.notices).singleElement().asString().startsWith("Task 0 of 'work' is slow");
  }

  @Test
  void secondAttemptsThatFailDoNotEndATaskThatIsStillRunning() {
    cluster.duration =
        run -> run.partition() == 0 && run.attempt() == 0 ? Duration.ofMinutes(1) : QUICK;
    cluster.beforeTask = run -> Optional.of("no room").filter(trace -> run.attempt() > 0);
    assertThat(cluster.run("work", 6)).containsOnly(0);
    assertThat(cluster.launched).hasSizeBetween(7, 9);
  }

  @Test
  void aRecoveryDoesNotWaitForAHungTask() {
    LineageNode shuffle = cluster.shuffle("map", 3, true);
    cluster.duration =
        run ->
            run.stage().equals("reduce") && run.partition() == 0 && run.attempt() == 0
                ? FOR_EVER
                : QUICK;
    cluster.beforeTask =
        run -> {
          if (run.partition() == 8) {
            cluster.killNode(2);
          }
          return Optional.empty();
        };
    assertThat(cluster.run("reduce", 12, shuffle)).hasSize(12);
    assertThat(elapsed()).isLessThan(Duration.ofSeconds(30));
  }

  @Test
  void aCancelledTaskKeepsItsSlotAndItsExecutorGoesOnceAllAreHeld() {
    cluster = oneNode(2);
    cluster.duration =
        run ->
            run.stage().equals("hangs") && run.partition() == 0 && run.attempt() == 0
                ? FOR_EVER
                : QUICK;
    cluster.run("hangs", 2);
    Duration before = elapsed();
    cluster.run("one at a time", 10);
    assertThat(elapsed().minus(before)).isEqualTo(QUICK.multipliedBy(10));
    assertThat(cluster.replaced).isEmpty();

    assertThat(cluster.run("hangs", 2)).containsExactly(1, 0);

    assertThat(cluster.replaced).hasSize(1);
  }

  private static SimulatedCluster oneNode(int... slots) {
    SimulatedCluster small = new SimulatedCluster(0);
    small.severalNodes = false;
    IntStream.of(slots).forEach(count -> small.addExecutor(0, count));
    return small;
  }

  private void failQuicklyWhere(Predicate<Run> bad, Duration otherwise) {
    cluster.beforeTask = run -> Optional.of("bad disk").filter(trace -> bad.test(run));
    cluster.duration = run -> bad.test(run) ? QUICK : otherwise;
  }

  private static boolean onHostZero(Run run) {
    return run.executor().node().host().equals("host0");
  }

  private Duration elapsed() {
    return Duration.ofNanos(cluster.nanoTime());
  }
}
