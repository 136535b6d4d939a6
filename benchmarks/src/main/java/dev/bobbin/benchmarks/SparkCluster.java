package dev.bobbin.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.bobbin.cli.internal.EmbeddedCluster;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** One node, on which each side is a Spark application that stays up, so that it is warm. */
final class SparkCluster implements AutoCloseable {
  private static final String PLUGIN = "dev.bobbin.spark.BobbinShuffleManager";
  private static final int NODE_MB = 20 << 10;

  /** A Spark application, and the server that it fetches from unless that is Bobbin. */
  record Stock(Worker driver, Worker server) {}

  final SparkVersion version;

  /** Holds the node's local directories. */
  final Path folder;

  private final Harness harness;
  private final int port = Harness.freePort();
  private final EmbeddedCluster cluster;
  private final Deque<Worker> workers = new ArrayDeque<>();

  SparkCluster(Harness harness, SparkVersion version) throws IOException {
    this.harness = harness;
    this.version = version;
    Configuration conf = new YarnConfiguration();
    conf.setInt(Settings.SPARK_PORT.key(), port);
    // One node, since Spark knows one port for all.
    cluster = Yarn.start(harness, conf, 1, NODE_MB);
    folder =
        requireNonNull(Path.of(cluster.clientConfiguration().get("hadoop.tmp.dir")).getParent());
  }

  Worker withPlugin(Map<String, String> settings) throws IOException {
    return driver(version, port, PLUGIN, settings);
  }

  Worker withoutPlugin(SparkVersion release) throws IOException {
    return driver(release, port, "sort", Map.of());
  }

  /**
   * Starts Spark on its own server, with the path check of 4.3 off, which is its faster setting.
   * The server runs beside the NodeManager, because inside it would bind every address.
   */
  Stock stock(Map<String, String> settings) throws IOException {
    Worker server = harness.sparkServer(version, "spark.SparkServer");
    workers.push(server);
    long serverPort = server.call("start", System.getProperty("java.io.tmpdir"), false)[0];
    return new Stock(driver(version, serverPort, "sort", settings), server);
  }

  private Worker driver(
      SparkVersion release, long servicePort, String manager, Map<String, String> changes)
      throws IOException {
    Map<String, String> settings = Yarn.sparkSettings(harness, release);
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
    // The executors share a host here, and would not in a cluster.
    settings.put("spark.shuffle.readHostLocalDisk", "false");
    settings.putAll(changes);
    workers.push(harness.sparkDriver(release, settings));
    return workers.element();
  }

  void endApplications() throws IOException {
    while (!workers.isEmpty()) {
      workers.pop().close();
    }
  }

  @Override
  public void close() throws IOException {
    try (cluster) {
      endApplications();
    }
  }
}
