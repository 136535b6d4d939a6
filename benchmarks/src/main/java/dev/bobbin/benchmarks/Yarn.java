package dev.bobbin.benchmarks;

import dev.bobbin.cli.internal.EmbeddedCluster;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;

/**
 * Starts a cluster for whole jobs, and configures Spark for it. Only one can run at a time: the
 * ResourceManagers of a JVM share the start time by which nodes identify them.
 */
final class Yarn {
  static final int EXECUTOR_MB = 2048;

  /** What Spark adds to a heap to get the size of its container. */
  static final int SPARK_OVERHEAD_MB = 384;

  private Yarn() {}

  /** Starts a cluster, and writes its clients' configuration to {@link Harness#confDir}. */
  static EmbeddedCluster start(Harness harness, Configuration conf, int nodes, int nodeMegabytes)
      throws IOException {
    EmbeddedCluster cluster =
        new EmbeddedCluster(
            Harness.HOME, conf, new EmbeddedCluster.Shape(nodes, nodeMegabytes, "default"));
    try (OutputStream site = Files.newOutputStream(harness.confDir.resolve("yarn-site.xml"))) {
      cluster.clientConfiguration().writeXml(site);
    }
    return cluster;
  }

  /** Returns the settings for two executors with a core each, to which a caller may add. */
  static Map<String, String> sparkSettings(Harness harness, SparkVersion version) {
    int heap = EXECUTOR_MB - SPARK_OVERHEAD_MB;
    Map<String, String> settings = new TreeMap<>();
    settings.put("spark.yarn.jars", "local:" + version.jars());
    settings.put("spark.yarn.stagingDir", "file:" + harness.folder.resolve("staging"));
    settings.put("spark.yarn.report.interval", "100ms");
    settings.put("spark.yarn.maxAppAttempts", "1");
    settings.put("spark.ui.enabled", "false");
    settings.put("spark.executor.instances", "2");
    settings.put("spark.executor.memory", heap + "m");
    settings.put("spark.executor.extraJavaOptions", "-XX:+UseParallelGC -Xms" + heap + "m");
    Harness.SPARK_ON_LOOPBACK.forEach(
        (name, value) -> {
          settings.put("spark.yarn.appMasterEnv." + name, value);
          settings.put("spark.executorEnv." + name, value);
        });
    return settings;
  }
}
