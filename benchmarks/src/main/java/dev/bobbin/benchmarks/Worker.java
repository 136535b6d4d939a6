package dev.bobbin.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;

import dev.bobbin.benchmarks.work.Commands;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** A JVM that answers {@link Commands}. */
final class Worker implements AutoCloseable {
  private final Process process;
  private final Path log;
  private final BufferedReader answers;

  Worker(ProcessBuilder command, Path log) throws IOException {
    this.log = log;
    process = command.redirectError(log.toFile()).start();
    answers = process.inputReader(UTF_8);
  }

  long[] call(Object... command) throws IOException {
    String request = Arrays.stream(command).map(String::valueOf).collect(joining("\t", "", "\n"));
    process.getOutputStream().write(request.getBytes(UTF_8));
    process.getOutputStream().flush();
    for (String line; (line = answers.readLine()) != null; ) {
      // Skip other lines, which the JVM or a library may print.
      if (line.startsWith(Commands.ANSWER)) {
        return Arrays.stream(line.split(" ", -1)).skip(1).mapToLong(Long::parseLong).toArray();
      }
    }
    throw new IOException(command[0] + " failed:\n" + Files.readString(log, ISO_8859_1));
  }

  /** Runs a command, checks the digest that it returns, and returns the seconds that it took. */
  double time(long digest, Object... command) throws IOException {
    return checked(digest, command)[0] / 1e9;
  }

  /**
   * Runs a command, and returns its answer after checking the digest, which is its second number.
   */
  long[] checked(long digest, Object... command) throws IOException {
    long[] answer = call(command);
    if (answer[1] != digest) {
      throw new IllegalStateException(
          "%s in %s gave the digest %x instead of %x"
              .formatted(Arrays.toString(command), log.getFileName(), answer[1], digest));
    }
    return answer;
  }

  /** Returns the CPU time of all the JVM's threads, including time in the kernel. */
  double cpuSeconds() throws IOException {
    return call(Commands.CPU)[0] / 1e9;
  }

  /** Returns the JVM's read, pread and sendfile calls so far, on both files and sockets. */
  long readCalls() throws IOException {
    return readCallsOf(Path.of("/proc/" + process.pid()));
  }

  /** As {@link #readCalls}, for the folder of a process or a thread under {@code /proc}. */
  static long readCallsOf(Path folder) throws IOException {
    return Files.readAllLines(folder.resolve("io")).stream()
        .filter(line -> line.startsWith("syscr: "))
        .mapToLong(line -> Long.parseLong(line.substring("syscr: ".length())))
        .sum();
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().completeOnTimeout(process, 10, SECONDS).join().destroyForcibly();
  }
}
