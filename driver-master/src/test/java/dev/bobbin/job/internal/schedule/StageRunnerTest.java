package dev.bobbin.job.internal.schedule;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.Place;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class StageRunnerTest {
  private final SimulatedCluster cluster = new SimulatedCluster(3);

  @Test
  void tasksRunWhereTheirPartitionIsCached() {
    Data cache = cluster.cache("cache", 7);
    cluster.run("first", 7, cache);
    Map<Integer, Member> owners = executorsOf("cache");
    cluster.run("second", 7, cache);
    assertThat(executorsOf("second")).isEqualTo(owners);
    assertThat(Set.copyOf(owners.values())).hasSize(3);
  }

  @Test
  void aStageThatWritesNothingIsNotKeptOnceItHasRun() {
    Data cache = cluster.cache("cache", 2);
    cluster.shuffle("map", 2, true, cache);
    cluster.run("collect", 2, cache);
    assertThat(cache.readers).extracting(stage -> stage.name).containsExactly("map");
  }

  @Test
  void idleExecutorsTakeOverOnlyAfterTheLocalityWait() {
    List<Place> onOneHost = List.of(new Place.Host("host1"));
    BlockGroup splits = BlockGroup.broadcast(100);
    cluster.broadcasts.add(splits);
    cluster.run("scan", 300, Data.text(splits.id(), () -> {}, Collections.nCopies(300, onOneHost)));
    assertThat(cluster.runs.subList(0, 100))
        .allMatch(run -> run.executor().container().equals("executor1"));
    assertThat(Set.copyOf(executorsOf("scan").values())).hasSize(3);
  }

  @Test
  void aTaskThatFailsIsTriedOnAnotherExecutor() {
    cluster.beforeTask =
        run ->
            Optional.of("bad disk").filter(trace -> run.executor().container().equals("executor0"));
    assertThat(cluster.run("work", 3)).containsExactly(1, 0, 0);
    assertThat(cluster.counters.get(Counter.TASKS_RERUN)).isEqualTo(1);
  }

  @Test
  void aTaskThatAlwaysFailsEndsTheStageWithItsFirstCause() {
    AtomicInteger tries = new AtomicInteger();
    cluster.beforeTask = run -> Optional.of("cause " + tries.incrementAndGet());
    assertThatThrownBy(() -> cluster.run("work", 1))
        .isInstanceOf(StageFailedException.class)
        .hasMessage("Task 0 of 'work' failed 3 times. The first cause:\ncause 1");
  }

  @Test
  void aLostNodeCostsOnlyItsMapsIfTheyAreDeterministic() {
    Data shuffle = cluster.shuffle("map", 6, true);
    cluster.takeRuns();
    killNodeBefore("reduce", 3, 1);
    cluster.run("reduce", 6, shuffle);
    assertThat(cluster.takeRuns())
        .containsExactlyInAnyOrder(
            "map1", "map4", "reduce0", "reduce1", "reduce2", "reduce3", "reduce4", "reduce5");
  }

  @Test
  void reducersThatSawAnEarlierGenerationOfAMapRunAgain() {
    Data shuffle = cluster.shuffle("map", 6, false);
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
    Data random = cluster.shuffle("random", 3, false);
    Data derived = cluster.shuffle("derived", 1, true, random);
    cluster.killNode(2);
    cluster.takeRuns();
    cluster.run("join", 1, derived, random);
    assertThat(cluster.takeRuns()).containsExactly("random2", "derived0", "join0");
  }

  @Test
  void freedDataIsMadeAgainFromTheNearestThatExistsAndThenFreedAgain() {
    Data source = cluster.shuffle("source", 2, true);
    Data cache = cluster.cache("cache", 2, source);
    Data factor = cluster.broadcast();
    Data first = cluster.shuffle("first", 2, true, cache, factor);
    Data second = cluster.shuffle("second", 3, true, first);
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
    Data random = cluster.shuffle("random", 1, false);
    Data left = cluster.shuffle("left", 1, true, random);
    Data right = cluster.shuffle("right", 1, true, random);
    cluster.runner.free(random);
    cluster.killNode(0);
    cluster.takeRuns();
    cluster.run("join", 1, left, right);
    assertThat(cluster.takeRuns()).containsExactly("random0", "left0", "right0", "join0");
    assertFailsWith(Status.NOT_FOUND, () -> cluster.master.missingMaps(random.group.id()));
  }

  @Test
  void aLostCachePartitionBringsBackItsFreedSource() {
    Data source = cluster.shuffle("source", 1, true);
    Data cache = cluster.cache("cache", 3, source);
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
    List<Data> chain =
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

  @Test
  void dataThatIsLostAgainAndAgainEndsTheStage() {
    Data broadcast = cluster.broadcast();
    cluster.beforeTask =
        run -> {
          cluster.broadcasts.clear();
          return Optional.empty();
        };
    assertThatThrownBy(() -> cluster.run("work", 2, broadcast))
        .hasMessageContaining("keeps losing")
        .hasMessageContaining("lost broadcast 1");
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
    Data freed = cluster.shuffle("old", 1, true);
    cluster.runner.free(freed);
    assertThatThrownBy(() -> cluster.run("late", 1, freed))
        .hasMessage("'late' reads the shuffle 'old', which was freed");
    assertThatThrownBy(() -> cluster.run("early", 1, Data.shuffle(99, "new")))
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
