package dev.bobbin.benchmarks;

import static java.util.stream.Collectors.joining;

import dev.bobbin.benchmarks.Harness.Side;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Compares Spark's repartitions on the plugin and Bobbin with those on Spark's own shuffle. */
final class SparkJobs {
  private static final String PEER = "Spark";
  private static final List<String> ROWS =
      List.of("job", "job-narrow", "job-one-host", "job-1000", "job-large", "job-cold", "tpch");

  /** As many maps as reducers, and rows of an id and some hashes, each of eight bytes. */
  private record Shape(int tasks, int hashes, int rowsPerBlock, int warmUpRuns, int rounds) {
    static final Shape WIDE = new Shape(400, 11, 15, 5, 7);
    static final Shape NARROW = new Shape(400, 1, 100, 5, 7);
    static final Shape MANY = new Shape(1000, 3, 10, 2, 5);
    static final Shape LARGE = new Shape(16, 3, 93_750, 3, 7);

    String forEachHash(String template) {
      return IntStream.range(0, hashes)
          .mapToObj(hash -> template.replace("#", Integer.toString(hash)))
          .collect(joining(", "));
    }
  }

  private record ColdRun(double seconds, double readCalls) {}

  private final Harness harness;
  private final SparkCluster cluster;
  private final String prefix;
  private final List<Row> rows = new ArrayList<>();

  SparkJobs(Harness harness, SparkCluster cluster) {
    this.harness = harness;
    this.cluster = cluster;
    prefix = cluster.version.prefix;
  }

  static boolean wantsAny(Harness harness, SparkVersion version) {
    return ROWS.stream().anyMatch(row -> harness.wants(version.prefix + row));
  }

  List<Row> run() throws Exception {
    Map<String, String> oneHost = Map.of("spark.shuffle.readHostLocalDisk", "true");
    repartition("job", Shape.WIDE, Map.of(), 2.2);
    repartition("job-narrow", Shape.NARROW, Map.of(), 2.2);
    repartition("job-one-host", Shape.WIDE, oneHost, 0);
    repartition("job-1000", Shape.MANY, Map.of(), 3);
    repartition("job-large", Shape.LARGE, Map.of(), 1.3);
    if (harness.wants(prefix + "job-cold")) {
      cold(prefix + "job-cold", Shape.MANY);
    }
    if (harness.wants(prefix + "tpch")) {
      rows.addAll(new TpchQueries(harness, cluster).run());
    }
    return rows;
  }

  private void repartition(String row, Shape shape, Map<String, String> settings, double target)
      throws Exception {
    String name = prefix + row;
    if (!harness.wants(name)) {
      return;
    }
    List<Worker> drivers =
        new ArrayList<>(List.of(cluster.withPlugin(settings), cluster.stock(settings).driver()));
    if (shape.equals(Shape.MANY)) {
      drivers.add(cluster.withPlugin(Map.of("spark.bobbin.merge", "false")));
    }
    long digest = drivers.get(1).call("sql", query(shape, false))[1];
    String sql = query(shape, true);
    List<Side<Double>> sides =
        drivers.stream()
            .<Side<Double>>map(driver -> first -> driver.time(digest, "sql", sql))
            .toList();
    List<List<Double>> seconds = alternate(name, shape, drivers.get(0), sides);
    rows.add(Row.ofSeconds(name, seconds, 1, PEER, target));
    if (sides.size() > 2) {
      rows.add(Row.ofSeconds(name + "-merging", seconds, 2, "the plugin, not merging", 0));
    }
  }

  private void cold(String name, Shape shape) throws Exception {
    // Adaptive execution would run both stages in one call. It changes nothing in this query.
    String adaptive = "spark.sql.adaptive.enabled";
    Worker plugin = cluster.withPlugin(Map.of(adaptive, "false"));
    SparkCluster.Stock stock = cluster.stock(Map.of(adaptive, "false"));
    Worker unmerged = cluster.withPlugin(Map.of(adaptive, "false", "spark.bobbin.merge", "false"));
    long digest = stock.driver().call("sql", query(shape, false))[1];
    String sql = query(shape, true);
    Side<ColdRun> spark =
        first -> {
          long before = stock.server().readCalls();
          double seconds = coldSeconds(stock.driver(), digest, sql, () -> 0.0);
          return new ColdRun(seconds, (double) (stock.server().readCalls() - before));
        };
    List<List<ColdRun>> runs =
        alternate(
            name,
            shape,
            plugin,
            List.of(onBobbin(plugin, digest, sql), spark, onBobbin(unmerged, digest, sql)));
    String other = "the plugin, not merging";
    List<ColdRun> ours = runs.get(0);
    Stream.of(
            Row.of(name, "s", ours, runs.get(1), ColdRun::seconds, PEER, 3),
            Row.of(name + "-merging", "s", ours, runs.get(2), ColdRun::seconds, other, 0),
            Row.of(name + "-reads", "calls", ours, runs.get(1), ColdRun::readCalls, PEER, 20),
            Row.of(
                name + "-reads-merging", "calls", ours, runs.get(2), ColdRun::readCalls, other, 20))
        .forEach(rows::add);
  }

  private Side<ColdRun> onBobbin(Worker driver, long digest, String sql) {
    return first -> {
      Map<Path, Long> before = ServiceThreads.readCalls("bobbin-");
      // The merged files must be cold too, so the merger is waited for, and its work is counted.
      double seconds = coldSeconds(driver, digest, sql, ServiceThreads::awaitMerger);
      return new ColdRun(seconds, (double) ServiceThreads.readCallsSince(before));
    };
  }

  private double coldSeconds(Worker driver, long digest, String sql, Callable<Double> between)
      throws Exception {
    double seconds = driver.call("maps", sql)[0] / 1e9 + between.call();
    harness.flush();
    harness.dropFromCache(cluster.folder);
    return seconds + driver.time(digest, "rest");
  }

  private int tasksOf(Shape shape) {
    return harness.size(shape.tasks(), Math.min(shape.tasks(), 20));
  }

  /** Returns a query whose result does not depend on whether the rows are shuffled. */
  private String query(Shape shape, boolean shuffled) {
    int tasks = tasksOf(shape);
    return "SELECT count(*), sum(id), %s FROM (SELECT %s id, %s FROM range(0, %d, 1, %d))"
        .formatted(
            shape.forEachHash("bit_xor(hash#)"),
            shuffled ? "/*+ REPARTITION(" + tasks + ", id) */" : "",
            shape.forEachHash("xxhash64(id, #) AS hash#"),
            harness.size(shape.rowsPerBlock(), 100) * tasks * tasks,
            tasks);
  }

  /** Times the sides, checks that the first did use the plugin, and ends the applications. */
  private <T> List<List<T>> alternate(String name, Shape shape, Worker plugin, List<Side<T>> sides)
      throws Exception {
    for (Side<T> side : sides) {
      // The harness makes one more run before it times any.
      for (int run = 1; run < harness.size(shape.warmUpRuns(), 0); run++) {
        side.run(false);
      }
    }
    List<List<T>> samples = harness.alternate(name, Duration.ZERO, shape.rounds(), sides);
    checkPluginRan(plugin, name);
    cluster.endApplications();
    return samples;
  }

  static void checkPluginRan(Worker plugin, String name) throws IOException {
    if (plugin.call("count", "blocks")[0] == 0
        || plugin.call("count", "mapsWritten")[0] == 0
        || plugin.call("count", "blocksLeftToSpark")[0] > 0
        || plugin.call("count", "mapsLeftToSpark")[0] > 0) {
      throw new IllegalStateException("The plugin has left " + name + " to Spark");
    }
  }
}
