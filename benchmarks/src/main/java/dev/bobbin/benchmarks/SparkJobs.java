package dev.bobbin.benchmarks;

import static java.util.stream.Collectors.joining;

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
 * Spark's queries with the plugin and Bobbin, and with Spark's own reader and server. Each side is
 * an application that stays up, so that its executors are warm.
 */
final class SparkJobs implements AutoCloseable {
  private static final List<String> QUERIES = List.of("q3", "q9", "q18", "q21");
  private static final String PLUGIN = "dev.bobbin.spark.BobbinShuffleManager";
  private static final String STOCK = "sort";
  private static final int NODE_MB = 20 << 10;

  /** The compilers settle after so many runs, however long each side takes for them. */
  private static final int WARM_UP_RUNS = 5;

  /** Rows of an id and some hashes. Either kind makes blocks of about 1.5 KB. */
  private enum Rows {
    WIDE(11, 15),
    NARROW(1, 100);

    final int hashes;
    final int perBlock;

    Rows(int hashes, int perBlock) {
      this.hashes = hashes;
      this.perBlock = perBlock;
    }

    String forEachHash(String template) {
      return IntStream.range(0, hashes)
          .mapToObj(hash -> template.replace("#", Integer.toString(hash)))
          .collect(joining(", "));
    }
  }

  private final Lab lab;
  private final int port = Lab.freePort();
  private final EmbeddedCluster cluster;
  private final Deque<Worker> workers = new ArrayDeque<>();

  SparkJobs(Lab lab) throws IOException {
    this.lab = lab;
    Configuration conf = new YarnConfiguration();
    conf.setInt(Settings.SPARK_PORT.key(), port);
    // One node, since Spark knows one port for all.
    cluster = Yarn.start(lab, conf, 1, NODE_MB);
  }

  List<Row> run() throws Exception {
    List<Row> rows = new ArrayList<>();
    if (lab.wants("spark-job")) {
      List<List<Double>> seconds =
          repartition(
              "spark-job",
              Rows.WIDE,
              driver(port, PLUGIN, false),
              driver(stockServer(true), STOCK, false),
              driver(stockServer(false), STOCK, false),
              driver(port, STOCK, false));
      rows.add(row("spark-job", seconds, 1, "Spark", 1.6));
      rows.add(row("spark-job-unchecked", seconds, 2, "Spark, path check off", 0));
      rows.add(row("spark-job-reader", seconds, 3, "Bobbin without the plugin", 0));
    }
    if (lab.wants("spark-job-narrow")) {
      rows.add(besideDefault("spark-job-narrow", Rows.NARROW, false));
    }
    if (lab.wants("spark-job-one-host")) {
      rows.add(besideDefault("spark-job-one-host", Rows.WIDE, true));
    }
    if (lab.wants("spark-tpch")) {
      rows.addAll(tpch());
    }
    return rows;
  }

  private Row besideDefault(String name, Rows shape, boolean readsDisks) throws Exception {
    List<List<Double>> seconds =
        repartition(
            name,
            shape,
            driver(port, PLUGIN, readsDisks),
            driver(stockServer(true), STOCK, readsDisks));
    return row(name, seconds, 1, "Spark", 0);
  }

  private List<List<Double>> repartition(String name, Rows shape, Worker... sides)
      throws Exception {
    int tasks = lab.size(400, 10);
    String sums =
        "SELECT count(*), sum(id), %s FROM (SELECT %%s id, %s FROM range(0, %d, 1, %d))"
            .formatted(
                shape.forEachHash("bit_xor(hash#)"),
                shape.forEachHash("xxhash64(id, #) AS hash#"),
                shape.perBlock * tasks * tasks,
                tasks);
    long digest = sides[1].ask("sql", sums.formatted(""))[1];
    String shuffled = sums.formatted("/*+ REPARTITION(" + tasks + ", id) */");
    List<List<Double>> seconds =
        alternate(name, 7, (long) tasks * tasks, List.of(sides), digest, "sql", shuffled);
    endWorkers();
    return seconds;
  }

  private List<Row> tpch() throws Exception {
    Path tables = lab.folder.resolve("tpch");
    driver(port, STOCK, false).ask("write-tpch", tables, lab.size(100, 1) / 100.0);
    endWorkers();
    Worker plugin = driver(port, PLUGIN, false);
    Worker stock = driver(stockServer(true), STOCK, false);
    plugin.ask("open-tpch", tables);
    stock.ask("open-tpch", tables);
    lab.flush();
    List<Row> rows = new ArrayList<>();
    for (String query : QUERIES.subList(0, lab.size(QUERIES.size(), 1))) {
      String name = "spark-tpch-" + query;
      long digest = stock.ask("tpch", query)[1];

      rows.add(
          row(
              name,
              alternate(name, 15, 1, List.of(plugin, stock), digest, "tpch", query),
              1,
              "Spark",
              0));
    }
    Row worst = rows.stream().min(Comparator.comparingDouble(Row::ratio)).orElseThrow();
    rows.add(0, new Row("spark-tpch", "s", worst.bobbin(), worst.peer(), "Spark", 0.95));
    return rows;
  }

  /** The first side has the plugin, which must itself read at least {@code blocks} in a run. */
  private List<List<Double>> alternate(
      String name, int rounds, long blocks, List<Worker> sides, long digest, Object... command)
      throws Exception {
    Worker plugin = sides.get(0);
    long before = plugin.ask("bundled")[0];
    plugin.time(digest, command);
    if (plugin.ask("bundled")[0] - before < blocks) {
      throw new IllegalStateException("The plugin has left " + name + " to Spark's reader");
    }
    for (Worker side : sides) {
      // That check was one run, and the lab makes another before it times any.
      for (int run = side.equals(plugin) ? 2 : 1; run < lab.size(WARM_UP_RUNS, 0); run++) {
        side.time(digest, command);
      }
    }
    return lab.alternate(
        name,
        Duration.ZERO,
        rounds,
        sides.stream().<Lab.Side<Double>>map(side -> first -> side.time(digest, command)).toList());
  }

  private static Row row(
      String name, List<List<Double>> seconds, int peer, String against, double target) {
    return new Row(
        name,
        "s",
        Row.Series.of(seconds.get(0), Double::doubleValue),
        Row.Series.of(seconds.get(peer), Double::doubleValue),
        against,
        target);
  }

  /** Spark's server runs beside the NodeManager, because inside it would bind every address. */
  private long stockServer(boolean checksPaths) throws IOException {
    Worker server = lab.sparkServer("spark.SparkServer");
    workers.push(server);
    return server.ask("start", System.getProperty("java.io.tmpdir"), checksPaths)[0];
  }

  /** Executors that read each other's disks never call a service for their blocks. */
  private Worker driver(long servicePort, String manager, boolean readsDisks) throws IOException {
    Map<String, String> settings = Yarn.sparkSettings(lab);
    // The sides that wait would poll YARN beside the one that runs.
    settings.remove("spark.yarn.report.interval");
    settings.put("spark.master", "yarn");
    settings.put("spark.app.name", manager);
    settings.put("spark.yarn.unmanagedAM.enabled", "true");
    settings.put("spark.executor.instances", Integer.toString(lab.size(2, 1)));
    settings.put("spark.executor.extraClassPath", Lab.JAR + ":" + Lab.SPARK_EXTRAS);
    settings.put("spark.scheduler.minRegisteredResourcesRatio", "1");
    settings.put("spark.shuffle.manager", manager);
    settings.put("spark.shuffle.service.enabled", "true");
    settings.put("spark.shuffle.service.name", "bobbin");
    settings.put("spark.shuffle.service.port", Long.toString(servicePort));
    settings.put("spark.shuffle.readHostLocalDisk", Boolean.toString(readsDisks));
    workers.push(lab.sparkDriver(settings));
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
