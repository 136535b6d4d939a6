package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.google.protobuf.ByteString;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Random jobs on a {@link FaultyCluster}. {@code -Dseed=N} runs one of them. */
class SimulationTest {
  private static final int SEEDS = 1000;

  @Test
  void everyJobEndsWithTheResultsThatItHasWithoutFaults() {
    Integer only = Integer.getInteger("seed");
    int disturbed = 0;
    for (int seed : only == null ? IntStream.range(0, SEEDS).toArray() : new int[] {only}) {
      Counters counters = new Counters();
      assertThatCode(
              () ->
                  assertThat(runJob(seed, FaultyCluster.MAX_FAULTS, counters))
                      .as("each record counts once")
                      .isEqualTo(runJob(seed, 0, new Counters())))
          .as("seed %d", seed)
          .doesNotThrowAnyException();
      disturbed += counters.get(Counter.TASKS_RERUN) > 0 ? 1 : 0;
    }
    assertThat(disturbed)
        .as("jobs that had to recover")
        .isGreaterThanOrEqualTo(only == null ? SEEDS / 2 : 0);
  }

  /** Returns a digest of the results of each stage that has any. */
  private static List<Long> runJob(int seed, int faults, Counters counters) {
    Random shape = new Random(seed);
    FaultyCluster cluster = new FaultyCluster(new Random(shape.nextLong()), faults);
    StageRunner runner =
        new StageRunner(
            new RunnerContext(
                cluster,
                cluster.master,
                cluster,
                counters,
                2 * FaultyCluster.MAX_FAULTS,
                Duration.ofMillis(200),
                1 << 20));
    List<Data> live = new ArrayList<>();
    List<Long> digests = new ArrayList<>();
    for (int step = 0, steps = 5 + shape.nextInt(8); step < steps; step++) {
      String name = "step" + step + "/";
      int tasks = 2 + shape.nextInt(3);
      Collections.shuffle(live, shape);
      List<Data> reads = List.copyOf(live.subList(0, Math.min(live.size(), 1 + shape.nextInt(2))));
      int kind = step == steps - 1 ? 0 : shape.nextInt(6);
      if (kind == 1) {
        live.add(declare(cluster, Data.cache(cluster.data.size(), name, tasks, reads)));
      } else if (kind == 2 && live.size() > 2) {
        runner.free(live.remove(0));
      } else {
        List<Data> writes =
            Stream.generate(() -> declare(cluster, Data.shuffle(cluster.data.size(), name)))
                .limit(kind == 0 ? 0 : 1 + kind / 5)
                .toList();
        cluster.stages.put(
            name,
            new StagePlan(
                name, tasks, reads, writes, shape.nextBoolean(), ByteString.copyFromUtf8(name)));
        List<Provenance> results =
            runner.run(cluster.stages.get(name)).stream()
                .map(index -> cluster.results.get(Integer.parseInt(index.toStringUtf8())))
                .toList();
        digests.add(Provenance.of(name, results).digest());
        live.addAll(writes);
      }
    }
    return digests;
  }

  private static Data declare(FaultyCluster cluster, Data data) {
    cluster.data.add(data);
    return data;
  }
}
