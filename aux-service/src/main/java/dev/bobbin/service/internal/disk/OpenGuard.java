package dev.bobbin.service.internal.disk;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Opens one application's files on threads that the service can do without. Java cannot open a file
 * without waiting, so one that is swapped for a named pipe just after its check never returns.
 */
final class OpenGuard {
  static final Duration DEADLINE = Duration.ofSeconds(10);

  /** Lets the other disks be read while one is slow. */
  static final int MAX_OVERDUE = 4;

  /** One for each disk thread that there can be, and as many that are stuck. */
  private static final int MAX_THREADS = 512;

  private final Executor threads;
  private final Duration deadline;
  private final AtomicInteger overdue = new AtomicInteger();

  OpenGuard(Executor threads, Duration deadline) {
    this.threads = threads;
    this.deadline = deadline;
  }

  /** Returns the threads that all of a node's guards share. */
  static ExecutorService newThreads() {
    return new ThreadPoolExecutor(
        0, MAX_THREADS, 30, SECONDS, new SynchronousQueue<>(), Threads.named("open"));
  }

  /** What is opened too late is closed. */
  <T extends Closeable> T open(Path path, Callable<T> opening) throws IOException {
    if (overdue.get() >= MAX_OVERDUE) {
      throw new IOException(
          "Not opening " + path + ", since other files of its application do not open");
    }
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      threads.execute(() -> complete(result, opening));
      return result.orTimeout(deadline.toMillis(), MILLISECONDS).join();
    } catch (RejectedExecutionException e) {
      throw new IOException("No thread is left to open " + path, e);
    } catch (CompletionException e) {
      if (e.getCause() instanceof TimeoutException) {
        overdue.incrementAndGet();
        throw new IOException(path + " did not open within " + deadline.toMillis() + " ms", e);
      }
      if (e.getCause() instanceof IOException failure) {
        throw failure;
      }
      throw StatusException.of(requireNonNull(e.getCause()));
    }
  }

  private <T extends Closeable> void complete(CompletableFuture<T> result, Callable<T> opening) {
    try {
      T opened = opening.call();
      if (result.complete(opened)) {
        return;
      }
      opened.close();
    } catch (Exception | Error e) {
      if (result.completeExceptionally(e)) {
        return;
      }
      Threads.logIfError(e);
    }
    overdue.decrementAndGet();
  }
}
