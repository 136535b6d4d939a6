package dev.bobbin.benchmarks;

import static java.util.Comparator.comparingDouble;

import dev.bobbin.benchmarks.work.CachedRow;
import dev.bobbin.benchmarks.work.MapRecords;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The rows that measure one executor: writing a map's output, and its cache. */
final class ExecutorSuites {
  /** On two cores, the JIT compilers still occupy one of them after a few seconds. */
  private static final Duration WARM_UP = Duration.ofSeconds(10);

  private final Harness harness;
  private final Worker bobbin;

  /** Spark executors, one for each setting that may be Spark's fastest. */
  private final List<Worker> sparks = new ArrayList<>();

  private ExecutorSuites(Harness harness) throws IOException {
    this.harness = harness;
    bobbin = harness.localBobbin().container();
    sparks.add(harness.sparkExecutor("spark.SparkExecutor"));
  }

  static List<Row> write(Harness harness) throws Exception {
    ExecutorSuites suite = new ExecutorSuites(harness);
    suite.sparks.add(
        harness.sparkExecutor(
            "spark.SparkExecutor", "-Dspark.shuffle.sort.bypassMergeThreshold=0"));
    int records = harness.size(1_000_000, 5000);
    long digest = MapRecords.digest(records);
    ToDoubleFunction<Double> rate = seconds -> records * (MapRecords.BYTES / 1e6) / seconds;
    List<Row> rows = new ArrayList<>();
    for (int partitions : List.of(200, 5000)) {
      String name = "write-" + partitions;
      if (harness.wants(name)) {
        rows.add(suite.compare(name, "MB/s", 1.5, rate, digest, "write", records, partitions));
      }
    }
    return rows;
  }

  static List<Row> cache(Harness harness) throws Exception {
    ExecutorSuites suite = new ExecutorSuites(harness);
    List<Row> rows = new ArrayList<>();
    int gets = harness.size(4_000_000, 1000);
    for (int threads : harness.wants("cache-get") ? List.of(1, 2) : List.<Integer>of()) {
      String name = threads == 1 ? "cache-get" : "cache-get-2-threads";
      ToDoubleFunction<Double> rate = seconds -> gets / 1e6 * threads / seconds;
      long digest = threads * CachedRow.digestOfGets(gets);
      rows.add(suite.compare(name, "M gets/s", 3, rate, digest, "get", gets, threads));
    }
    int count = harness.size(1_000_000, 1000);
    long digest = CachedRow.digest(CachedRow.generate(count).iterator());
    ToDoubleFunction<Double> millis = seconds -> seconds * 1000;
    for (String codec : List.of("typed", "record", "kryo")) {
      for (String action : List.of("put", "read")) {
        boolean typed = codec.equals("typed");
        if (harness.wants("cache-" + action)) {
          String name = "cache-" + action + (typed ? "" : "-" + codec);
          double target = codec.equals("kryo") ? 1 : typed || action.equals("read") ? 2 : 1.5;
          rows.add(suite.compare(name, "ms", target, millis, digest, action, count, codec));
        }
      }
    }
    return rows;
  }

  private Row compare(
      String name,
      String unit,
      double target,
      ToDoubleFunction<Double> fromSeconds,
      long digest,
      Object... command)
      throws Exception {
    List<Harness.Side<Double>> sides =
        Stream.concat(Stream.of(bobbin), sparks.stream())
            .<Harness.Side<Double>>map(worker -> firstRun -> worker.time(digest, command))
            .toList();
    List<List<Double>> seconds = harness.alternate(name, WARM_UP, 9, sides);
    return seconds.stream()
        .skip(1)
        .map(spark -> Row.of(name, unit, seconds.get(0), spark, fromSeconds, "Spark", target))
        .min(comparingDouble(Row::ratio))
        .orElseThrow();
  }
}
