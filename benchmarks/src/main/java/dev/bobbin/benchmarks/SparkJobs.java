package dev.bobbin.benchmarks;

import static java.util.stream.Collectors.joining;

import dev.bobbin.benchmarks.Harness.Side;
import dev.bobbin.cli.internal.EmbeddedCluster;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Compares Spark's queries on the plugin and Bobbin with those on Spark's own reader and server.
 * Each side is an application that stays up, so that its executors are warm.
 */
final class SparkJobs implements AutoCloseable {
  private static final List<String> QUERIES = List.of("q3", "q9", "q18", "q21");
  private static final String PLUGIN = "dev.bobbin.spark.BobbinShuffleManager";
  private static final String STOCK = "sort";
  private static final int NODE_MB = 20 << 10;

  /** The JIT needs this many runs, however long each takes. */
  private static final int WARM_UP_RUNS = 5;

  /** Rows of an id and some hashes. Either kind makes blocks of about 1.5 KB. */
  private record Rows(int hashes, int perBlock) {
    static final Rows WIDE = new Rows(11, 15);
    static final Rows NARROW = new Rows(1, 100);

    String forEachHash(String template) {
      return IntStream.range(0, hashes)
          .mapToObj(hash -> template.replace("#", Integer.toString(hash)))
          .collect(joining(", "));
    }
  }

  private final Harness harness;
  private final int port = Harness.freePort();
  private final EmbeddedCluster cluster;
  private final Deque<Worker> workers = new ArrayDeque<>();

  SparkJobs(Harness harness) throws IOException {
    this.harness = harness;
    Configuration conf = new YarnConfiguration();
    conf.setInt(Settings.SPARK_PORT.key(), port);
    // One node, since Spark knows one port for all.
    cluster = Yarn.start(harness, conf, 1, NODE_MB);
  }

  List<Row> run() throws Exception {
    List<Row> rows = new ArrayList<>();
    if (harness.wants("spark-job")) {
      List<List<Double>> seconds =
          repartition(
              "spark-job",
              Rows.WIDE,
              driver(port, PLUGIN, false),
              driver(stockServer(true), STOCK, false),
              driver(stockServer(false), STOCK, false),
              driver(port, STOCK, false));
      rows.add(Row.ofSeconds("spark-job", seconds, 1, "Spark", 1.6));
      rows.add(Row.ofSeconds("spark-job-unchecked", seconds, 2, "Spark, path check off", 0));
      rows.add(Row.ofSeconds("spark-job-reader", seconds, 3, "Bobbin without the plugin", 0));
    }
    if (harness.wants("spark-job-narrow")) {
      rows.add(againstStockSpark("spark-job-narrow", Rows.NARROW, false));
    }
    if (harness.wants("spark-job-one-host")) {
      rows.add(againstStockSpark("spark-job-one-host", Rows.WIDE, true));
    }
    if (harness.wants("spark-tpch")) {
      rows.addAll(tpch());
    }
    return rows;
  }

  private Row againstStockSpark(String name, Rows shape, boolean readsDisks) throws Exception {
    Worker plugin = driver(port, PLUGIN, readsDisks);
    Worker stock = driver(stockServer(true), STOCK, readsDisks);
    return Row.ofSeconds(name, repartition(name, shape, plugin, stock), 1, "Spark", 0);
  }

  private List<List<Double>> repartition(String name, Rows shape, Worker... sides)
      throws Exception {
    int tasks = harness.size(400, 10);
    String sums =
        "SELECT count(*), sum(id), %s FROM (SELECT %%s id, %s FROM range(0, %d, 1, %d))"
            .formatted(
                shape.forEachHash("bit_xor(hash#)"),
                shape.forEachHash("xxhash64(id, #) AS hash#"),
                shape.perBlock * tasks * tasks,
                tasks);
    long digest = sides[1].call("sql", sums.formatted(""))[1];
    String shuffled = sums.formatted("/*+ REPARTITION(" + tasks + ", id) */");
    List<List<Double>> seconds =
        alternate(name, 7, (long) tasks * tasks, List.of(sides), digest, "sql", shuffled);
    endWorkers();
    return seconds;
  }

  private List<Row> tpch() throws Exception {
    Path tables = harness.folder.resolve("tpch");
    driver(port, STOCK, false).call("write-tpch", tables, harness.size(100, 1) / 100.0);
    endWorkers();
    Worker plugin = driver(port, PLUGIN, false);
    Worker stock = driver(stockServer(true), STOCK, false);
    plugin.call("open-tpch", tables);
    stock.call("open-tpch", tables);
    harness.flush();
    List<Row> rows = new ArrayList<>();
    for (String query : QUERIES.subList(0, harness.size(QUERIES.size(), 1))) {
      String name = "spark-tpch-" + query;
      long digest = stock.call("tpch", query)[1];
      List<List<Double>> seconds =
          alternate(name, 15, 1, List.of(plugin, stock), digest, "tpch", query);
      rows.add(Row.ofSeconds(name, seconds, 1, "Spark", 0));
    }
    Row worst = rows.stream().min(Comparator.comparingDouble(Row::ratio)).orElseThrow();
    rows.add(0, new Row("spark-tpch", "s", worst.bobbin(), worst.peer(), "Spark", 0.95));
    return rows;
  }

  /** Times the sides. The first has the plugin, which must itself read {@code blocks} a run. */
  private List<List<Double>> alternate(
      String name, int rounds, long blocks, List<Worker> sides, long digest, Object... command)
      throws Exception {
    Worker plugin = sides.get(0);
    long before = plugin.call("bundled")[0];
    plugin.time(digest, command);
    if (plugin.call("bundled")[0] - before < blocks) {
      throw new IllegalStateException("The plugin has left " + name + " to Spark's reader");
    }
    for (Worker side : sides) {
      // The check above was one run, and the harness makes another before it times any.
      for (int run = side.equals(plugin) ? 2 : 1; run < harness.size(WARM_UP_RUNS, 0); run++) {
        side.time(digest, command);
      }
    }
    List<Side<Double>> timed =
        sides.stream().<Side<Double>>map(side -> firstRun -> side.time(digest, command)).toList();
    return harness.alternate(name, Duration.ZERO, rounds, timed);
  }

  /** Spark's server runs beside the NodeManager, because inside it would bind every address. */
  private long stockServer(boolean checksPaths) throws IOException {
    Worker server = harness.sparkServer("spark.SparkServer");
    workers.push(server);
    return server.call("start", System.getProperty("java.io.tmpdir"), checksPaths)[0];
  }

  /** Starts a Spark application. With {@code readsDisks}, its executors bypass the service. */
  private Worker driver(long servicePort, String manager, boolean readsDisks) throws IOException {
    Map<String, String> settings = Yarn.sparkSettings(harness);
    // Idle sides would otherwise poll YARN often, and disturb the side that runs.
    settings.remove("spark.yarn.report.interval");
    settings.put("spark.master", "yarn");
    settings.put("spark.app.name", manager);
    settings.put("spark.yarn.unmanagedAM.enabled", "true");
    settings.put("spark.executor.instances", Integer.toString(harness.size(2, 1)));
    settings.put("spark.executor.extraClassPath", Harness.JAR + ":" + Harness.SPARK_EXTRAS);
    settings.put("spark.scheduler.minRegisteredResourcesRatio", "1");
    settings.put("spark.shuffle.manager", manager);
    settings.put("spark.shuffle.service.enabled", "true");
    settings.put("spark.shuffle.service.name", "bobbin");
    settings.put("spark.shuffle.service.port", Long.toString(servicePort));
    settings.put("spark.shuffle.readHostLocalDisk", Boolean.toString(readsDisks));
    workers.push(harness.sparkDriver(settings));
    return workers.element();
  }

  private void endWorkers() throws IOException {
    while (!workers.isEmpty()) {
      workers.pop().close();
    }
  }

  @Override
  public void close() throws IOException {
    try (cluster) {
      endWorkers();
    }
  }
}
