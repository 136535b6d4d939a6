package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.StagePlan.Returns;
import dev.bobbin.protocol.internal.ExecutorId;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens when a task or a recipe makes other records the second time. */
class GenerationsTest {
  private final SimulatedCluster cluster = new SimulatedCluster(3);
  private final AtomicLong dice = new AtomicLong();

  @BeforeEach
  void makeOneStageRandom() {
    cluster.records = run -> run.stage().equals("random") ? dice.incrementAndGet() : 0;
  }

  @Test
  void aCacheThatChangesIsMadeAgainWithAllThatCameFromIt() {
    LineageNode random = cluster.cache("random", 3);
    LineageNode derived = cluster.shuffle("derived", 3, true, random);
    cluster.master.lose(new ExecutorId("executor2"));
    cluster.takeRuns();

    cluster.run("join", 3, random, derived);

    List<String> runs = cluster.takeRuns();
    assertThat(runs.subList(runs.size() - 9, runs.size()))
        .containsExactlyInAnyOrder(
            "random0",
            "random1",
            "random2",
            "derived0",
            "derived1",
            "derived2",
            "join0",
            "join1",
            "join2");
    assertThat(cluster.notices)
        .singleElement()
        .asString()
        .contains("The cache 'random' had other records");
  }

  @Test
  void aCacheThatNeverStaysStoredAndChangesEachTimeFailsByName() {
    LineageNode random = cluster.cache("random", 1);
    LineageNode derived = cluster.shuffle("derived", 1, true, random);
    cluster.beforeTask =
        run -> {
          cluster.master.removeGroup(random.group);
          return Optional.empty();
        };
    assertThatThrownBy(() -> cluster.run("join", 1, random, derived))
        .hasMessageContainingAll(
            "The cache 'random'", "time after time", "a level that uses the disk");
  }

  @Test
  void aCacheThatComesOutTheSameCostsOnlyItsLostPartition() {
    LineageNode steady = cluster.cache("steady", 3);
    cluster.run("count", 3, steady);
    cluster.master.lose(new ExecutorId("executor2"));
    cluster.takeRuns();
    cluster.run("again", 3, steady);
    assertThat(cluster.takeRuns())
        .containsExactlyInAnyOrder("steady2", "again0", "again1", "again2");
  }

  @Test
  void aCacheThatChangesAfterTheDriverHasSeenResultsOfItFailsByName() {
    LineageNode random = cluster.cache("random", 3);
    cluster.run("count", 1, cluster.shuffle("derived", 3, true, random));
    cluster.master.lose(new ExecutorId("executor2"));
    for (int call = 0; call < 2; call++) {
      assertThatThrownBy(() -> cluster.run("again", 3, random))
          .isInstanceOf(StageFailedException.class)
          .hasMessageContainingAll("The cache 'random'", "what 'count' has already returned");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aShuffleThatChangesAfterTheDriverHasSeenResultsOfItFailsByName(boolean declared) {
    LineageNode random = cluster.shuffle("random", 3, declared);
    cluster.run("count", 1, random);
    cluster.killNode(2);
    for (int call = 0; call < 2; call++) {
      assertThatThrownBy(() -> cluster.run("again", 1, random))
          .hasMessageContainingAll("Task 2 of 'random'", "what 'count' has already returned");
    }
  }

  @Test
  void aFalseDeclarationOfDeterminismIsDetectedAndRecoveredFrom() {
    LineageNode random = cluster.shuffle("random", 3, true);
    LineageNode derived = cluster.shuffle("derived", 1, true, random);
    cluster.killNode(2);
    cluster.takeRuns();
    cluster.run("join", 1, derived, random);
    assertThat(cluster.takeRuns()).containsExactly("random2", "derived0", "join0");
    assertThat(cluster.notices)
        .anyMatch(notice -> notice.contains("'random' is declared deterministic"));
  }

  @Test
  void aResultThatComesOutTheSameHoldsForOtherRecordsToo() {
    LineageNode random = cluster.shuffle("random", 3, false, Returns.RESULTS);
    cluster.killNode(2);
    assertThat(cluster.run("read", 1, random)).hasSize(1);
  }

  @Test
  void aResultThatDiffersIsNoFaultWhileTheRecordsAreTheSame() {
    cluster.result = run -> dice.incrementAndGet();
    LineageNode timed = cluster.shuffle("timed", 3, false, Returns.RESULTS);
    cluster.killNode(2);
    assertThat(cluster.run("read", 1, timed)).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"RESULTS", "OUTPUT"})
  void aStageThatContradictsWhatItReturnedFailsByName(Returns returns) {
    cluster.result = run -> returns == Returns.RESULTS ? dice.incrementAndGet() : 0;
    LineageNode random = cluster.shuffle("random", 3, false, returns);
    cluster.killNode(2);
    assertThatThrownBy(() -> cluster.run("read", 1, random))
        .hasMessageContainingAll("Task 2 of 'random'", "what 'random' has already returned");
  }
}
