package dev.bobbin.benchmarks;

import dev.bobbin.benchmarks.work.Blocks;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** Spark's own client fetches the same files from Bobbin and from Spark's server. */
final class SparkSuite {
  private SparkSuite() {}

  static List<Row> run(Lab lab) throws Exception {
    int port = freePort();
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

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
