package dev.bobbin.benchmarks;

import dev.bobbin.benchmarks.Harness.Side;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Compares TPC-H's queries on the plugin and Bobbin with those on Spark's own shuffle. */
record TpchQueries(Harness harness, SparkCluster cluster) {
  private static final int QUERIES = 22;
  private static final int ROUNDS = 5;

  /** One run of a query. The shuffle's seconds are those that Spark's metrics give its tasks. */
  private record Run(double seconds, double writeSeconds, double waitSeconds) {
    static Run of(long[] answer) {
      return new Run(answer[0] / 1e9, answer[2] / 1e9, answer[3] / 1e3);
    }

    Run plus(Run other) {
      return new Run(
          seconds + other.seconds,
          writeSeconds + other.writeSeconds,
          waitSeconds + other.waitSeconds);
    }
  }

  List<Row> run() throws Exception {
    Path tables = harness.folder.resolve("tpch");
    if (!Files.exists(tables)) {
      // The generator needs a newer Guava than Spark 3 has.
      cluster
          .withoutPlugin(SparkVersion.V4)
          .call("write-tpch", tables, harness.size(100, 1) / 100.0);
      cluster.endApplications();
    }
    Worker plugin = cluster.withPlugin(Map.of());
    Worker stock = cluster.stock(Map.of()).driver();
    plugin.call("open-tpch", tables);
    stock.call("open-tpch", tables);
    harness.flush();
    // One pass over all queries gives the digests, and warms both sides up.
    long[] digests = new long[QUERIES];
    for (int query = 0; query < digests.length; query++) {
      digests[query] = stock.call("tpch", query + 1)[1];
      plugin.checked(digests[query], "tpch", query + 1);
    }
    String name = cluster.version.prefix + "tpch";
    List<List<List<Run>>> byQuery = new ArrayList<>();
    List<Row> queries = new ArrayList<>();
    for (int query = 1; query <= digests.length; query++) {
      int number = query;
      List<Side<Run>> sides =
          Stream.of(plugin, stock)
              .<Side<Run>>map(
                  driver -> first -> Run.of(driver.checked(digests[number - 1], "tpch", number)))
              .toList();
      List<List<Run>> runs = harness.alternate(name + "-q" + query, Duration.ZERO, ROUNDS, sides);
      byQuery.add(runs);
      queries.add(row(name + "-q" + query, runs, Run::seconds, 0));
    }
    SparkJobs.checkPluginRan(plugin, name);
    cluster.endApplications();

    List<List<Run>> totals = List.of(totalsOf(byQuery, 0), totalsOf(byQuery, 1));
    Row worst = queries.stream().min(Comparator.comparingDouble(Row::ratio)).orElseThrow();
    return Stream.concat(
            Stream.of(
                row(name, totals, Run::seconds, 0),
                new Row(name + "-worst", "s", worst.bobbin(), worst.peer(), worst.against(), 1),
                row(name + "-shuffle", totals, run -> run.writeSeconds() + run.waitSeconds(), 2),
                row(name + "-write", totals, Run::writeSeconds, 0),
                row(name + "-wait", totals, Run::waitSeconds, 0)),
            queries.stream())
        .toList();
  }

  /** Adds up one side's queries, round by round. */
  private static List<Run> totalsOf(List<List<List<Run>>> byQuery, int side) {
    return IntStream.range(0, byQuery.get(0).get(side).size())
        .mapToObj(
            round ->
                byQuery.stream()
                    .map(runs -> runs.get(side).get(round))
                    // A millisecond, the metrics' resolution, keeps a ratio finite.
                    .reduce(new Run(0, 1e-3, 1e-3), Run::plus))
        .toList();
  }

  private static Row row(
      String name, List<List<Run>> sides, ToDoubleFunction<Run> figure, double target) {
    return Row.of(name, "s", sides.get(0), sides.get(1), figure, "Spark", target);
  }
}
