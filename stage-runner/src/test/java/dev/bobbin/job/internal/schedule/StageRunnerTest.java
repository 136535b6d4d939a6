package dev.bobbin.job.internal.schedule;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.job.internal.schedule.SimulatedCluster.Run;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.WithdrawMapOutputs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StageRunnerTest {
  private final SimulatedCluster cluster = new SimulatedCluster(3);

  @Test
  void tasksRunWhereTheirPartitionIsCached() {
    LineageNode cache = cluster.cache("cache", 7);
    cluster.run("first", 7, cache);
    Map<Integer, Member> owners = executorsOf("cache");
    cluster.run("second", 7, cache);
    assertThat(executorsOf("second")).isEqualTo(owners);
    assertThat(Set.copyOf(owners.values())).hasSize(3);
  }

  @Test
  void aStageThatWritesNothingIsNotKeptOnceItHasRun() {
    LineageNode cache = cluster.cache("cache", 2);
    cluster.shuffle("map", 2, true, cache);
    cluster.run("collect", 2, cache);
    assertThat(cache.readers).extracting(stage -> stage.name).containsExactly("map");
  }

  @Test
  void idleExecutorsTakeOverOnlyAfterTheLocalityWait() {
    List<String> onOneHost = List.of("host1");
    cluster.run("scan", 300, cluster.text(Collections.nCopies(300, onOneHost)));
    assertThat(cluster.runs.subList(0, 100))
        .allMatch(run -> run.executor().id().container().equals("executor1"));
    assertThat(Set.copyOf(executorsOf("scan").values())).hasSize(3);
  }

  @Test
  void aLostNodeCostsOnlyItsMapsIfTheyAreDeterministic() {
    LineageNode shuffle = cluster.shuffle("map", 6, true);
    cluster.takeRuns();
    killNodeBefore("reduce", 3, 1);
    cluster.run("reduce", 6, shuffle);
    assertThat(cluster.takeRuns())
        .containsExactlyInAnyOrder(
            "map1", "map4", "reduce0", "reduce1", "reduce2", "reduce3", "reduce4", "reduce5");
  }

  @Test
  void reducersThatSawAnEarlierGenerationOfAMapRunAgain() {
    LineageNode shuffle = cluster.shuffle("map", 6, false);
    cluster.takeRuns();
    killNodeBefore("reduce", 3, 1);
    assertThat(cluster.run("reduce", 6, shuffle)).allMatch(attempt -> attempt > 0);
    List<String> runs = cluster.takeRuns();
    assertThat(runs.subList(runs.indexOf("map4") + 1, runs.size()))
        .containsExactlyInAnyOrder(
            "reduce0", "reduce1", "reduce2", "reduce3", "reduce4", "reduce5");
  }

  @Test
  void aFinishedShuffleFromAnEarlierGenerationIsNotReadBesideTheNewOne() {
    LineageNode random = cluster.shuffle("random", 3, false);
    LineageNode derived = cluster.shuffle("derived", 1, true, random);
    cluster.killNode(2);
    cluster.takeRuns();
    cluster.run("join", 1, derived, random);
    assertThat(cluster.takeRuns()).containsExactly("random2", "derived0", "join0");
  }

  @Test
  void freedDataIsMadeAgainFromTheNearestThatExistsAndThenFreedAgain() {
    LineageNode source = cluster.shuffle("source", 2, true);
    LineageNode cache = cluster.cache("cache", 2, source);
    LineageNode factor = cluster.broadcast();
    LineageNode first = cluster.shuffle("first", 2, true, cache, factor);
    LineageNode second = cluster.shuffle("second", 3, true, first);
    List.of(source, factor, first).forEach(cluster.runner::free);
    cluster.killNode(2);
    cluster.takeRuns();
    cluster.run("last", 1, second);
    assertThat(cluster.takeRuns()).containsExactly("first0", "first1", "second2", "last0");
    assertThat(cluster.broadcasts).isEmpty();
    assertFailsWith(Status.NOT_FOUND, () -> cluster.master.missingMaps(first.group.id()));
  }

  @Test
  void twoReadersOfAFreedRandomShuffleAreMadeAgainFromOneGeneration() {
    LineageNode random = cluster.shuffle("random", 1, false);
    LineageNode left = cluster.shuffle("left", 1, true, random);
    LineageNode right = cluster.shuffle("right", 1, true, random);
    cluster.runner.free(random);
    cluster.killNode(0);
    cluster.takeRuns();
    cluster.run("join", 1, left, right);
    assertThat(cluster.takeRuns()).containsExactly("random0", "left0", "right0", "join0");
    assertFailsWith(Status.NOT_FOUND, () -> cluster.master.missingMaps(random.group.id()));
  }

  @Test
  void aLostCachePartitionBringsBackItsFreedSource() {
    LineageNode source = cluster.shuffle("source", 1, true);
    LineageNode cache = cluster.cache("cache", 3, source);
    cluster.run("fill", 3, cache);
    cluster.runner.free(source);
    cluster.killNode(2);
    cluster.takeRuns();
    cluster.run("read", 3, cache);
    assertThat(cluster.takeRuns())
        .containsExactlyInAnyOrder("source0", "cache2", "read0", "read1", "read2");
  }

  @Test
  void aLongLineageWithDiamondsIsRebuiltWithEachStageRunOnce() {
    List<LineageNode> chain =
        new ArrayList<>(List.of(cluster.shuffle("a", 1, true), cluster.shuffle("b", 1, true)));
    for (int i = 2; i < 40; i++) {
      chain.add(cluster.shuffle("step" + i + "/", 1, true, chain.get(i - 1), chain.get(i - 2)));
    }
    chain.subList(0, 39).forEach(cluster.runner::free);
    cluster.killNode(0);
    cluster.takeRuns();
    cluster.run("last", 1, chain.get(39));
    assertThat(cluster.takeRuns()).hasSize(41).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLossAfterThousandsOfRoundsOfTwoShufflesRunsEachStageOnce(boolean deterministic) {
    int rounds = 5000;
    LineageNode[] state = {};
    for (int round = 0; round < rounds; round++) {
      LineageNode[] next = {
        cluster.shuffle("left" + round + "/", 1, deterministic, state),
        cluster.shuffle("right" + round + "/", 1, deterministic, state)
      };
      Stream.of(state).forEach(cluster.runner::free);
      state = next;
    }
    cluster.killNode(cluster.runs.get(2 * rounds - 2).executor().address().port() - 1);
    cluster.takeRuns();
    cluster.beforeTask =
        run -> {
          if (run.stage().endsWith("00/")) {
            assertThat(IntStream.range(0, 2 * rounds).filter(id -> cluster.lineage.get(id).stored))
                .as("shuffles held at once")
                .hasSizeLessThanOrEqualTo(6);
          }
          return Optional.empty();
        };
    cluster.run("last", 1, state[0]);
    assertThat(cluster.takeRuns()).hasSize(2 * rounds).doesNotHaveDuplicates();
  }

  @Test
  void aChainOfCachesCostsTheSameEachRoundAndComesBackWithoutDeepRecursion() {
    int rounds = 10_000;
    LineageNode state = cluster.cache("state0/", 1);
    for (int round = 1; round <= rounds; round++) {
      LineageNode last = state;
      LineageNode factor = cluster.broadcast();
      state = cluster.cache("state" + round + "/", 1, last, factor);
      cluster.run("step", 1, state);
      List.of(last, factor).forEach(cluster.runner::free);
    }
    assertThat(cluster.removals).isEqualTo(2 * rounds);
    cluster.killNode(cluster.runs.get(2 * rounds).executor().address().port() - 1);
    cluster.takeRuns();

    cluster.run("last", 1, state);

    assertThat(cluster.takeRuns()).hasSize(rounds + 2).doesNotHaveDuplicates();
    assertThat(cluster.deepestNesting).isEqualTo(RecoveryPlan.MAX_NESTED_RECIPES + 1);
    assertThat(cluster.broadcasts).isEmpty();
    assertThat(cluster.removals).isEqualTo(4 * rounds);
  }

  @Test
  void blocksThatGoMissingUnderATaskBringBackTheirFreedSources() {
    LineageNode source = cluster.shuffle("source", 1, true);
    LineageNode factor = cluster.broadcast();
    LineageNode cache = cluster.cache("cache", 1, source, factor);
    cluster.run("fill", 1, cache);
    List.of(source, factor).forEach(cluster.runner::free);
    cluster.takeRuns();
    cluster.beforeTask =
        run -> {
          cluster.master.removeGroup(cache.group);
          return Optional.empty();
        };
    cluster.run("read", 1, cache);
    assertThat(cluster.takeRuns()).containsExactly("source0", "cache0", "read0");
    assertThat(cluster.broadcasts).isEmpty();
  }

  @Test
  void aTaskMayFindMoreDamagedMapsThanItHasTries() {
    LineageNode shuffle = cluster.shuffle("map", 8, true);
    List<Run> maps = List.copyOf(cluster.runs);
    cluster.takeRuns();
    cluster.beforeTask =
        run -> {
          if (run.stage().equals("reduce") && run.attempt() < maps.size()) {
            Run damaged = maps.get(run.attempt());
            cluster.master.dropCopies(
                run.executor().id(),
                WithdrawMapOutputs.newBuilder()
                    .setShuffle(shuffle.group.id())
                    .setOutputs(
                        NodeOutputs.newBuilder()
                            .setNode(damaged.executor().node().toWire())
                            .addMaps(damaged.partition())
                            .addAttempts(0))
                    .build());
          }
          return Optional.empty();
        };
    assertThat(cluster.run("reduce", 1, shuffle)).containsExactly(8);
    assertThat(cluster.takeRuns()).hasSize(9).doesNotHaveDuplicates();
  }

  @Test
  void dataThatIsLostAgainAndAgainEndsTheStage() {
    LineageNode broadcast = cluster.broadcast();
    cluster.beforeTask =
        run -> {
          cluster.broadcasts.clear();
          return Optional.empty();
        };
    assertThatThrownBy(() -> cluster.run("work", 2, broadcast))
        .hasMessageContaining("keeps losing")
        .hasMessageContaining("lost broadcast 0");
  }

  @Test
  void resultsThatWouldFillTheDriverEndTheStage() {
    assertThatThrownBy(() -> cluster.run("work", 70_000))
        .hasMessageContaining("limit of 60,000 bytes")
        .hasMessageContaining("bobbin.driver.memory");
    assertThat(cluster.runs).hasSize(60_001);
  }

  @Test
  void aStageCannotReadWhatWasFreedOrNeverWritten() {
    LineageNode freed = cluster.shuffle("old", 1, true);
    cluster.runner.free(freed);
    assertThatThrownBy(() -> cluster.run("late", 1, freed))
        .hasMessage("'late' reads the shuffle 'old', which was freed");
    assertThatThrownBy(() -> cluster.run("early", 1, cluster.lineage.addShuffle("new")))
        .hasMessageContaining("no earlier stage writes");
  }

  private void killNodeBefore(String stage, int partition, int node) {
    cluster.beforeTask =
        run -> {
          if (run.stage().equals(stage) && run.partition() == partition) {
            cluster.killNode(node);
          }
          return Optional.empty();
        };
  }

  private Map<Integer, Member> executorsOf(String stage) {
    return cluster.runs.stream()
        .filter(run -> run.stage().equals(stage))
        .collect(toMap(SimulatedCluster.Run::partition, SimulatedCluster.Run::executor));
  }
}
