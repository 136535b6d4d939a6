package dev.bobbin.benchmarks.work;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** The main loop of a worker JVM: it reads a command per line, and prints a line of numbers. */
public final class Commands {
  public static final String ANSWER = "answer";
  public static final String CPU = "cpu";

  /** Carries out the commands. */
  @FunctionalInterface
  public interface Handler {
    long[] run(String command, List<String> arguments) throws Exception;
  }

  /** A thread's part of some work, which returns its part of the digest. */
  @FunctionalInterface
  public interface Part {
    long run(int number) throws Exception;
  }

  private Commands() {}

  /** Runs commands, and exits the JVM when the input ends or a command fails. */
  public static void serve(Handler handler) {
    int status = 1;
    try (BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String line; (line = in.readLine()) != null; ) {
        List<String> words = List.of(line.split("\t", -1));
        long[] answer =
            line.equals(CPU)
                ? new long[] {
                  ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos()
                }
                : handler.run(words.get(0), words.subList(1, words.size()));
        System.out.println(
            ANSWER + Arrays.stream(answer).mapToObj(number -> " " + number).collect(joining()));
      }
      status = 0;
    } catch (Exception | Error e) {
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
    }
    System.exit(status);
  }

  /** Runs the parts on some threads, and returns the nanoseconds taken and the summed digest. */
  public static long[] timed(int threads, int parts, Part part)
      throws InterruptedException, ExecutionException {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      long start = System.nanoTime();
      long digest = 0;
      for (Future<Long> done :
          pool.invokeAll(
              IntStream.range(0, parts)
                  .<Callable<Long>>mapToObj(number -> () -> part.run(number))
                  .toList())) {
        digest += done.get();
      }
      return new long[] {System.nanoTime() - start, digest};
    } finally {
      pool.shutdown();
    }
  }
}
