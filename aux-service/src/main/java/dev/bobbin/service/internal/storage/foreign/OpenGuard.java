package dev.bobbin.service.internal.storage.foreign;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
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
 * Opens one application's files on separate threads, with a timeout. Java has no non-blocking open,
 * so a file that is swapped for a named pipe just after its check would hold a disk thread for
 * ever.
 */
public final class OpenGuard {
  public static final Duration TIMEOUT = Duration.ofSeconds(10);

  /** Refuses an application's opens once this many hang. With 1, one slow disk would stop all. */
  static final int MAX_OVERDUE = 4;

  /** Allows a thread for each possible disk thread, and as many again that are stuck. */
  private static final int MAX_THREADS = 512;

  private final Executor threads;
  private final Duration timeout;
  private final AtomicInteger overdue = new AtomicInteger();

  public OpenGuard(Executor threads, Duration timeout) {
    this.threads = threads;
    this.timeout = timeout;
  }

  /** Returns the threads that all of a node's guards share. */
  public static ExecutorService newThreads() {
    return new ThreadPoolExecutor(
        0, MAX_THREADS, 30, SECONDS, new SynchronousQueue<>(), Threads.named("open"));
  }

  /** Runs an open and waits for it. A file that opens after the timeout is closed. */
  <T extends Closeable> T open(Path path, Io.Call<T> opening) throws IOException {
    if (overdue.get() >= MAX_OVERDUE) {
      throw new IOException(
          "Not opening " + path + ", since other files of its application do not open");
    }
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      threads.execute(() -> complete(result, opening));
      return result.orTimeout(timeout.toMillis(), MILLISECONDS).join();
    } catch (RejectedExecutionException e) {
      throw new IOException("No thread is left to open " + path, e);
    } catch (CompletionException e) {
      if (e.getCause() instanceof TimeoutException) {
        overdue.incrementAndGet();
        throw new IOException(path + " did not open within " + timeout.toMillis() + " ms", e);
      }
      if (e.getCause() instanceof IOException failure) {
        throw failure;
      }
      throw StatusException.of(requireNonNull(e.getCause()));
    }
  }

  private <T extends Closeable> void complete(CompletableFuture<T> result, Io.Call<T> opening) {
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
