package dev.bobbin.benchmarks;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MINUTES;

import dev.bobbin.benchmarks.work.Blocks;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.ToDoubleFunction;

/** Reducers fetch a whole shuffle from one node. */
final class FetchSuite {
  /** What one pass cost; the last two are the server's. */
  private record Pass(double seconds, double cpuSeconds, long readCalls) {}

  /** What runs once per request takes this long to be compiled. */
  private static final Duration WARM_UP = Duration.ofSeconds(10);

  private static final int FLOODING_REDUCERS = 16;

  private final Lab lab;
  private final Lab.Bobbin unmerged;
  private final Path sparkDir;
  private final Worker sparkClient;
  private final Map<Worker, Long> ports = new HashMap<>();
  private final Worker unchecked;
  private final Worker checked;
  private final Worker bareServer;
  private final Worker bareClient;
  private final List<Row> rows = new ArrayList<>();

  FetchSuite(Lab lab) throws IOException {
    this.lab = lab;
    unmerged = lab.bobbin(Settings.SERVICE_MERGE_RATE.key() + "=0");
    sparkDir = Files.createDirectory(lab.folder.resolve("spark"));
    sparkClient = lab.sparkExecutor("spark.SparkFetcher");
    unchecked = sparkServer(false);
    checked = sparkServer(true);
    bareServer = lab.sparkServer("spark.BareSocket");
    bareClient = lab.sparkExecutor("spark.BareSocket");
    ports.put(bareServer, bareServer.ask("start", sparkDir)[0]);
  }

  private Worker sparkServer(boolean checksPaths) throws IOException {
    Worker server = lab.sparkServer("spark.SparkServer");
    ports.put(server, server.ask("start", sparkDir, checksPaths)[0]);
    sparkClient.ask("register", ports.get(server), sparkDir);
    return server;
  }

  List<Row> run() throws Exception {
    if (lab.wants("fetch-1k", "fetch-cpu")) {
      warm("fetch-1k", new Blocks(1, lab.size(500, 20), lab.size(400, 10), 1 << 10), 10);
    }
    if (lab.wants("fetch-16k")) {
      warm("fetch-16k", new Blocks(2, lab.size(250, 10), lab.size(200, 10), 16 << 10), 2.5);
    }
    if (lab.wants("fetch-1m")) {
      warm("fetch-1m", new Blocks(3, lab.size(32, 3), lab.size(32, 3), 1 << 20), 0.9);
    }
    if (lab.wants("fetch-cold")) {
      cold(new Blocks(4, lab.size(2000, 40), lab.size(200, 10), 4 << 10));
    }
    if (lab.wants("fetch-shared")) {
      shared(
          new Blocks(5, lab.size(100, 5), lab.size(20, 5), 64 << 10),
          new Blocks(6, lab.size(1000, 40), lab.size(64, 10), 64 << 10));
    }
    return rows;
  }

  private void warm(String name, Blocks blocks, double target) throws Exception {
    unmerged.container().ask("store", blocks);
    sparkClient.ask("store", blocks, sparkDir);
    flush();
    List<List<Pass>> passes =
        lab.alternate(
            name,
            WARM_UP,
            5,
            List.of(
                bobbin(unmerged, blocks),
                peer(unchecked, sparkClient, blocks),
                peer(checked, sparkClient, blocks),
                peer(bareServer, bareClient, blocks)));
    boolean small = blocks.bytes() <= 1 << 10;
    String unit = small ? "blocks/s" : "MB/s";
    ToDoubleFunction<Pass> rate =
        pass -> blocks.count() * (small ? 1 : blocks.bytes() / 1e6) / pass.seconds();
    compare(name, unit, passes, rate, target);
    rows.add(
        new Row(
            name + "-bare",
            unit,
            Row.Series.of(passes.get(0), rate),
            Row.Series.of(passes.get(3), rate),
            "a bare socket",
            0));
    if (small) {
      // The kernel counts CPU time in ticks of 10 ms.
      compare(
          "fetch-cpu",
          "us/block",
          passes,
          pass -> Math.max(0.01, pass.cpuSeconds()) * 1e6 / blocks.count(),
          8);
    }
  }

  private void cold(Blocks blocks) throws Exception {
    Lab.Bobbin merged = lab.bobbin();
    Lab.Bobbin plain = lab.bobbin(Settings.SERVICE_MERGE_RATE.key() + "=0");
    Pass storing = measure(plain.node(), () -> plain.container().ask("store", blocks)[0] / 1e9);
    Pass merging =
        measure(
            merged.node(),
            () -> {
              long start = System.nanoTime();
              merged.container().ask("store", blocks);
              awaitMerged(merged.localDir());
              return (System.nanoTime() - start) / 1e9;
            });
    sparkClient.ask("store", blocks, sparkDir);
    flush();
    List<List<Pass>> passes =
        lab.alternate(
            "fetch-cold",
            WARM_UP,
            3,
            List.of(
                uncached(merged.localDir(), bobbin(merged, blocks)),
                uncached(sparkDir, peer(unchecked, sparkClient, blocks)),
                uncached(sparkDir, peer(checked, sparkClient, blocks)),
                uncached(plain.localDir(), bobbin(plain, blocks))));
    ToDoubleFunction<Pass> rate = pass -> blocks.count() * (blocks.bytes() / 1e6) / pass.seconds();
    Row best = compare("fetch-cold", "MB/s", passes, rate, 5);
    rows.add(
        new Row(
            "fetch-cold-unmerged",
            "MB/s",
            Row.Series.of(passes.get(3), rate),
            best.peer(),
            best.against(),
            0));
    rows.add(
        againstUnmerged(
            "fetch-cold-reads", "calls", passes.get(0), passes.get(3), Pass::readCalls, 20));
    rows.add(
        againstUnmerged("merge-time", "s", List.of(merging), List.of(storing), Pass::seconds, 0));
    rows.add(
        againstUnmerged(
            "merge-cpu",
            "s",
            List.of(merging),
            List.of(storing),
            pass -> Math.max(0.01, pass.cpuSeconds()),
            0));
  }

  /**
   * A small job's cold fetch, alone and while another application's many reducers keep the disk
   * busy.
   */
  private void shared(Blocks small, Blocks large) throws Exception {
    Lab.Bobbin node = lab.bobbin(Settings.SERVICE_MERGE_RATE.key() + "=0");
    Worker neighbour = lab.container(node.port(), 1);
    node.container().ask("store", small);
    neighbour.ask("store", large);
    flush();
    long digest = large.digest(Blocks.SAMPLED);
    Lab.Side<Pass> alone = bobbin(node, small);
    Lab.Side<Pass> beside =
        thorough -> {
          FutureTask<Double> flood =
              new FutureTask<>(() -> neighbour.time(digest, "flood", large, FLOODING_REDUCERS));
          long reads = node.node().readCalls();
          new Thread(flood).start();
          while (!flood.isDone() && node.node().readCalls() < reads + large.maps() / 4) {
            Thread.sleep(1);
          }
          Pass pass = alone.run(thorough);
          if (flood.isDone() && !thorough) {
            System.err.println(
                "The large job ended before the small one, so this pass flatters Bobbin");
          }
          flood.get();
          return pass;
        };
    List<List<Pass>> passes =
        lab.alternate(
            "fetch-shared",
            WARM_UP.dividedBy(2),
            5,
            List.of(uncached(node.localDir(), beside), uncached(node.localDir(), alone)));
    ToDoubleFunction<Pass> rate = pass -> small.count() * (small.bytes() / 1e6) / pass.seconds();
    rows.add(
        new Row(
            "fetch-shared",
            "MB/s",
            Row.Series.of(passes.get(0), rate),
            Row.Series.of(passes.get(1), rate),
            "the same job alone",
            0.4));
  }

  private static Row againstUnmerged(
      String name,
      String unit,
      List<Pass> merged,
      List<Pass> plain,
      ToDoubleFunction<Pass> figure,
      double target) {
    return new Row(
        name,
        unit,
        Row.Series.of(merged, figure),
        Row.Series.of(plain, figure),
        "Bobbin without merging",
        target);
  }

  /** Adds a row against Spark's better setting, which it returns, and one against the other. */
  private Row compare(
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
    rows.addAll(
        List.of(
            best, new Row(name + "-slower-peer", unit, bobbin, other.peer(), other.against(), 0)));
    return best;
  }

  private static Lab.Side<Pass> bobbin(Lab.Bobbin bobbin, Blocks blocks) {
    return fetch(bobbin.node(), bobbin.container(), blocks, 0);
  }

  private Lab.Side<Pass> peer(Worker server, Worker client, Blocks blocks) {
    return fetch(server, client, blocks, requireNonNull(ports.get(server)));
  }

  private static Lab.Side<Pass> fetch(Worker server, Worker client, Blocks blocks, long port) {
    long sampled = blocks.digest(Blocks.SAMPLED);
    return thorough -> {
      long digest = thorough ? blocks.digest(Blocks.EVERY_BYTE) : sampled;
      return measure(
          server,
          () ->
              client.time(
                  digest, "fetch", blocks, thorough ? Blocks.EVERY_BYTE : Blocks.SAMPLED, port));
    };
  }

  private static Pass measure(Worker server, Callable<Double> work) throws Exception {
    double cpu = server.cpuSeconds();
    long reads = server.readCalls();
    double seconds = work.call();
    return new Pass(seconds, server.cpuSeconds() - cpu, server.readCalls() - reads);
  }

  /**
   * Drops these files, and no others, from the page cache before each pass. That needs no
   * privilege.
   */
  private Lab.Side<Pass> uncached(Path folder, Lab.Side<Pass> side) {
    return thorough -> {
      lab.run(
          new ProcessBuilder(
                  "bash",
                  "-c",
                  "set -o pipefail; find . -type f -print0 | xargs -0 -P 2 -I @ dd if=@ iflag=nocache count=0 status=none")
              .directory(folder.toFile()));
      return side.run(thorough);
    };
  }

  /** Writing back must not run beside a pass, and dirty pages cannot be dropped. */
  private void flush() throws IOException, InterruptedException {
    lab.run(new ProcessBuilder("sync", "-f", lab.folder.toString()));
  }

  private static void awaitMerged(Path localDir) throws InterruptedException {
    long deadline = System.nanoTime() + MINUTES.toNanos(10);
    while (hasUnmerged(localDir.toFile())) {
      if (System.nanoTime() > deadline) {
        throw new IllegalStateException("The node has not merged its map outputs");
      }
      Thread.sleep(100);
    }
  }

  private static boolean hasUnmerged(File file) {
    File[] entries = file.listFiles();
    return entries == null
        ? file.getName().endsWith(".data")
        : !file.getName().equals("merged")
            && Arrays.stream(entries).anyMatch(FetchSuite::hasUnmerged);
  }
}
