package dev.bobbin.benchmarks;

import dev.bobbin.benchmarks.work.Blocks;
import dev.bobbin.protocol.internal.settings.Settings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** Spark on Bobbin, against Spark on its own service. */
final class SparkSuite {
  private SparkSuite() {}

  static List<Row> run(Lab lab) throws Exception {
    List<Row> rows = new ArrayList<>();
    if (lab.wants("spark-server-cpu", "spark-fetch")) {
      rows.addAll(fetch(lab));
    }
    if (lab.wants("spark-job", "spark-job-narrow", "spark-job-one-host", "spark-tpch")) {
      try (SparkJobs jobs = new SparkJobs(lab)) {
        rows.addAll(jobs.run());
      }
    }
    return rows;
  }

  /** Spark's own client fetches the same files from Bobbin and from Spark's server. */
  private static List<Row> fetch(Lab lab) throws Exception {
    int port = Lab.freePort();
    Path localDir = Files.createDirectory(lab.folder.resolve("node"));
    Worker node = lab.node(localDir, Settings.SPARK_PORT.key() + "=" + port).worker();
    SparkPeer spark =
        new SparkPeer(
            lab,
            localDir.resolve(
                "usercache/user/appcache/"
                    + Blocks.SPARK_APPLICATION
                    + "/blockmgr-"
                    + UUID.randomUUID()));
    spark.client.ask("register", port, spark.dir);

    Blocks blocks = new Blocks(1, lab.size(500, 20), lab.size(400, 10), 1 << 10);
    spark.store(blocks);
    lab.flush();
    List<List<Pass>> passes =
        lab.alternate(
            "spark-server-cpu",
            Pass.WARM_UP,
            5,
            List.of(
                Pass.fetch(node, spark.client, blocks, port),
                spark.unchecked(blocks),
                spark.checked(blocks)));
    List<Row> rows = new ArrayList<>();
    rows.addAll(
        SparkPeer.compare(
            "spark-server-cpu",
            "us/block",
            passes,
            pass -> pass.cpuSeconds() * 1e6 / blocks.count(),
            2));
    rows.addAll(
        SparkPeer.compare(
            "spark-fetch", "blocks/s", passes, pass -> blocks.count() / pass.seconds(), 0));
    return rows;
  }
}
