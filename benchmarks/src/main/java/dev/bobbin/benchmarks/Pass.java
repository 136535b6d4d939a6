package dev.bobbin.benchmarks;

import dev.bobbin.benchmarks.work.Blocks;
import java.time.Duration;
import java.util.concurrent.Callable;

/** What one fetch of a whole shuffle cost; the last two are the server's. */
record Pass(double seconds, double cpuSeconds, long readCalls) {
  /** What runs once per request takes this long to be compiled. */
  static final Duration WARM_UP = Duration.ofSeconds(10);

  static Lab.Side<Pass> fetch(Worker server, Worker client, Blocks blocks, long port) {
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

  static Pass measure(Worker server, Callable<Double> work) throws Exception {
    double cpu = server.cpuSeconds();
    long reads = server.readCalls();
    double seconds = work.call();
    // The kernel counts CPU time in ticks of 10 ms.
    return new Pass(seconds, Math.max(0.01, server.cpuSeconds() - cpu), server.readCalls() - reads);
  }
}
