package dev.bobbin.protocol.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Creates named daemon threads, which never keep a container or a NodeManager alive. */
public final class Threads {
  private Threads() {}

  public static ThreadFactory named(String name) {
    return new DefaultThreadFactory("bobbin-" + name, true);
  }

  /** Returns a fixed pool whose threads end when idle. Callers must limit what they queue. */
  public static ThreadPoolExecutor pool(String name, int threads) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            threads, threads, 1, MINUTES, new LinkedBlockingQueue<>(), named(name));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  /** Runs an action repeatedly, with a pause between runs, until the result is shut down. */
  @SuppressWarnings("FutureReturnValueIgnored") // Failures are caught and logged.
  public static ExecutorService repeat(String name, Duration pause, Runnable action) {
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(named(name));
    timer.scheduleWithFixedDelay(
        guarded(name, timer, action), pause.toMillis(), pause.toMillis(), MILLISECONDS);
    return timer;
  }

  /** Wraps a periodic action to log what it throws, which would otherwise cancel it silently. */
  public static Runnable guarded(String name, ExecutorService scheduler, Runnable action) {
    return () -> {
      try {
        action.run();
      } catch (RuntimeException | Error e) {
        if (!scheduler.isShutdown()) {
          LoggerFactory.getLogger(Threads.class).warn("{} failed, and will run again", name, e);
        }
      }
    };
  }

  /** Logs a future's failure if it is an {@link Error}, for callers that ignore other failures. */
  public static void logIfError(@Nullable Throwable failure) {
    if ((failure instanceof CompletionException ? failure.getCause() : failure)
        instanceof Error error) {
      LoggerFactory.getLogger(Threads.class).error("Work in the background has failed", error);
    }
  }

  /** Shuts a pool down, and waits up to five seconds for its queued work. */
  public static void drain(ExecutorService pool) {
    pool.shutdown();
    try {
      pool.awaitTermination(5, SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
