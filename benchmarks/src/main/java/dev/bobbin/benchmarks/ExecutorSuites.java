package dev.bobbin.benchmarks;

import static java.util.Comparator.comparingDouble;

import dev.bobbin.benchmarks.work.CachedRow;
import dev.bobbin.benchmarks.work.MapRecords;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;

/** The rows that measure one executor: writing a map's output, and its cache. */
final class ExecutorSuites {
  /** On two cores the JIT compilers are still busy after a few seconds, and take one of them. */
  private static final Duration WARM_UP = Duration.ofSeconds(10);

  private final Lab lab;
  private final Worker bobbin;

  /** Spark at each setting that may be its best. */
  private final List<Worker> sparks = new ArrayList<>();

  private ExecutorSuites(Lab lab) throws IOException {
    this.lab = lab;
    bobbin = lab.bobbin().container();
    sparks.add(lab.sparkExecutor("spark.SparkExecutor"));
  }

  static List<Row> write(Lab lab) throws Exception {
    ExecutorSuites suite = new ExecutorSuites(lab);
    suite.sparks.add(
        lab.sparkExecutor("spark.SparkExecutor", "-Dspark.shuffle.sort.bypassMergeThreshold=0"));
    int records = lab.size(1_000_000, 5000);
    long digest = MapRecords.digest(records);
    List<Row> rows = new ArrayList<>();
    for (int partitions : List.of(200, 5000)) {
      String name = "write-" + partitions;
      if (lab.wants(name)) {
        rows.add(
            suite.compare(
                name,
                "MB/s",
                1.5,
                seconds -> records * (MapRecords.BYTES / 1e6) / seconds,
                digest,
                "write",
                records,
                partitions));
      }
    }
    return rows;
  }

  static List<Row> cache(Lab lab) throws Exception {
    ExecutorSuites suite = new ExecutorSuites(lab);
    List<Row> rows = new ArrayList<>();
    int gets = lab.size(4_000_000, 1000);
    for (int threads : lab.wants("cache-get") ? List.of(1, 2) : List.<Integer>of()) {
      rows.add(
          suite.compare(
              threads == 1 ? "cache-get" : "cache-get-2-threads",
              "M gets/s",
              3,
              seconds -> gets / 1e6 * threads / seconds,
              threads * CachedRow.digestOfGets(gets),
              "get",
              gets,
              threads));
    }
    int count = lab.size(1_000_000, 1000);
    long digest = CachedRow.digest(CachedRow.generate(count).iterator());
    for (String codec : List.of("typed", "kryo")) {
      for (String action : List.of("put", "read")) {
        boolean typed = codec.equals("typed");
        if (lab.wants("cache-" + action)) {
          rows.add(
              suite.compare(
                  "cache-" + action + (typed ? "" : "-kryo"),
                  "ms",
                  typed ? 2 : 0,
                  seconds -> seconds * 1000,
                  digest,
                  action,
                  count,
                  codec));
        }
      }
    }
    return rows;
  }

  private Row compare(
      String name,
      String unit,
      double target,
      DoubleUnaryOperator fromSeconds,
      long digest,
      Object... command)
      throws Exception {
    List<Lab.Side<Double>> sides =
        Stream.concat(Stream.of(bobbin), sparks.stream())
            .<Lab.Side<Double>>map(worker -> thorough -> worker.time(digest, command))
            .toList();
    List<Row.Series> figures =
        lab.alternate(name, WARM_UP, 9, sides).stream()
            .map(seconds -> Row.Series.of(seconds, fromSeconds::applyAsDouble))
            .toList();
    return figures.stream()
        .skip(1)
        .map(spark -> new Row(name, unit, figures.get(0), spark, "Spark", target))
        .min(comparingDouble(Row::ratio))
        .orElseThrow();
  }
}
