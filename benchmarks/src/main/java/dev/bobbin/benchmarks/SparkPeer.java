package dev.bobbin.benchmarks;

import dev.bobbin.benchmarks.work.Blocks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * Spark's client, and Spark's server with its path check off and on, over one executor's folder.
 */
final class SparkPeer {
  final Path dir;
  final Worker client;
  private final Worker[] servers = new Worker[2];
  private final long[] ports = new long[2];

  SparkPeer(Lab lab, Path dir) throws IOException {
    this.dir = Files.createDirectories(dir);
    client = lab.sparkExecutor("spark.SparkFetcher");
    for (int checked = 0; checked < servers.length; checked++) {
      servers[checked] = lab.sparkServer("spark.SparkServer");
      ports[checked] = servers[checked].ask("start", dir, checked == 1)[0];
      client.ask("register", ports[checked], dir);
    }
  }

  void store(Blocks blocks) throws IOException {
    client.ask("store", blocks, dir);
  }

  Lab.Side<Pass> unchecked(Blocks blocks) {
    return Pass.fetch(servers[0], client, blocks, ports[0]);
  }

  Lab.Side<Pass> checked(Blocks blocks) {
    return Pass.fetch(servers[1], client, blocks, ports[1]);
  }

  /**
   * Returns a row against Spark's better setting and one against the other, from passes of Bobbin,
   * the unchecked and the checked.
   */
  static List<Row> compare(
      String name,
      String unit,
      List<List<Pass>> passes,
      ToDoubleFunction<Pass> figure,
      double target) {
    Row.Series bobbin = Row.Series.of(passes.get(0), figure);
    Row off =
        new Row(
            name,
            unit,
            bobbin,
            Row.Series.of(passes.get(1), figure),
            "Spark, path check off",
            target);
    Row on =
        new Row(
            name,
            unit,
            bobbin,
            Row.Series.of(passes.get(2), figure),
            "Spark, path check on",
            target);
    Row best = off.ratio() <= on.ratio() ? off : on;
    Row other = off.ratio() <= on.ratio() ? on : off;
    return List.of(
        best, new Row(name + "-slower-peer", unit, bobbin, other.peer(), other.against(), 0));
  }
}
