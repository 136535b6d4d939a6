package dev.bobbin.benchmarks;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Linux's counters for the threads of the service, which runs in this JVM beside YARN's own. */
final class ServiceThreads {
  private static final long QUIET_MILLIS = 3000;

  private ServiceThreads() {}

  /** Returns each thread's read, pread and sendfile calls so far, on both files and sockets. */
  static Map<Path, Long> readCalls(String namePrefix) throws IOException {
    Map<Path, Long> calls = new HashMap<>();
    try (DirectoryStream<Path> threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
      for (Path thread : threads) {
        try {
          if (Files.readString(thread.resolve("comm")).startsWith(namePrefix)) {
            calls.put(thread, Worker.readCallsOf(thread));
          }
        } catch (IOException ended) {
          // A thread ends only after it has been idle for long.
        }
      }
    }
    return calls;
  }

  static long readCallsSince(Map<Path, Long> before) throws IOException {
    return readCalls("bobbin-").entrySet().stream()
        .mapToLong(now -> now.getValue() - before.getOrDefault(now.getKey(), 0L))
        .sum();
  }

  /** Waits until the merger is idle, and returns the CPU seconds that it has used meanwhile. */
  static double awaitMerger() throws IOException, InterruptedException {
    Path merger = List.copyOf(readCalls("bobbin-merge").keySet()).get(0);
    long began = cpuNanosOf(merger);
    for (long reads = -1; reads != Worker.readCallsOf(merger); ) {
      reads = Worker.readCallsOf(merger);
      Thread.sleep(QUIET_MILLIS);
    }
    return (cpuNanosOf(merger) - began) / 1e9;
  }

  private static long cpuNanosOf(Path thread) throws IOException {
    return Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ", 2)[0]);
  }
}
