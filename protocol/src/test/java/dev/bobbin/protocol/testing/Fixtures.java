package dev.bobbin.protocol.testing;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What the tests of several modules need. */
public final class Fixtures {
  public static final String LOOPBACK = InetAddress.getLoopbackAddress().getHostAddress();

  private Fixtures() {}

  /**
   * Returns a port below those that the kernel hands out, so that it is still free when a server
   * gets to it.
   */
  public static int freePort() {
    while (true) {
      try (ServerSocket socket =
          new ServerSocket(
              ThreadLocalRandom.current().nextInt(10_000, 32_000),
              1,
              InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (IOException taken) {
        // Another is tried.
      }
    }
  }

  public static byte[] randomBytes(int length, long seed) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  public static AbstractThrowableAssert<?, ?> assertFailsWith(
      Status status, ThrowingCallable call) {
    return assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            StatusException.class,
            failure -> assertThat(failure.status()).as(failure.getMessage()).isEqualTo(status));
  }

  /** Lists the files under a folder, while others may be deleting them. */
  public static List<Path> filesUnder(Path folder) {
    File[] entries = folder.toFile().listFiles();
    return entries == null
        ? List.of()
        : Arrays.stream(entries)
            .flatMap(
                entry ->
                    entry.isFile()
                        ? Stream.of(entry.toPath())
                        : filesUnder(entry.toPath()).stream())
            .toList();
  }

  public static List<String> fileNamesUnder(Path folder) {
    return filesUnder(folder).stream().map(file -> file.getFileName().toString()).toList();
  }

  public static void flipByte(Path file, long position) throws IOException {
    try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
      bytes.seek(position);
      int value = bytes.read();
      bytes.seek(position);
      bytes.write(value ^ 0x10);
    }
  }

  /** Lists the files under a folder that this process has open, where Linux tells. */
  public static List<Path> openFilesUnder(Path folder) {
    List<Path> open = new ArrayList<>();
    for (File descriptor : requireNonNullElse(new File("/proc/self/fd").listFiles(), new File[0])) {
      try {
        open.add(Files.readSymbolicLink(descriptor.toPath()));
      } catch (IOException closedMeanwhile) {
        // Then it is not open.
      }
    }
    return open.stream().filter(file -> file.startsWith(folder)).toList();
  }

  /** Runs the work once for each number, on threads that start together, and fails if any does. */
  public static void inParallel(int threads, IntConsumer work) {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    Phaser start = new Phaser(threads);
    try {
      IntStream.range(0, threads)
          .mapToObj(
              number ->
                  CompletableFuture.runAsync(
                          () -> {
                            start.arriveAndAwaitAdvance();
                            work.accept(number);
                          },
                          pool)
                      .orTimeout(10, MINUTES))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      pool.shutdownNow();
    }
  }

  public static Configuration configuration(Map<String, String> settings) {
    Configuration conf = new Configuration(false);
    settings.forEach(conf::set);
    return conf;
  }

  public static long bytesUnder(Path folder) {
    return filesUnder(folder).stream().mapToLong(file -> file.toFile().length()).sum();
  }

  public static void copyFiles(Path from, Path to) throws IOException {
    for (Path file : filesUnder(from)) {
      Path copy = to.resolve(from.relativize(file));
      Files.createDirectories(copy.getParent());
      Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING);
    }
  }

  /** Returns the heap that is in use after a full collection. */
  public static long retainedHeap() {
    // The buffer pools of earlier tests have finalizers, and so outlast one collection.
    System.gc();
    System.runFinalization();
    System.gc();
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }
}
