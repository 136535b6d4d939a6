package dev.bobbin.job.internal.executor;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Stops one attempt of a task. Its code may ignore the interrupt and run on for any time, so it
 * stores a cached block or creates a file of the output only between {@link #beginPublishing} and
 * {@link #endPublishing}. A cancellation waits for such a step to end, and lets no other begin. A
 * map output needs no such care: it is read only if the driver chooses it.
 */
final class Cancellation {
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();

  // Guarded by this.
  private final Set<Runnable> releases = new HashSet<>();
  private @Nullable Thread thread;
  private int publishing;
  private boolean cancelled;

  /** Names the calling thread as the one to interrupt. */
  synchronized void start() {
    check();
    thread = Thread.currentThread();
  }

  /** Ends interrupts, so that the thread can clean up and serve another task. */
  synchronized void finish() {
    thread = null;
    Thread.interrupted();
  }

  synchronized void beginPublishing() {
    check();
    publishing++;
  }

  synchronized void endPublishing() {
    publishing--;
    stopIfDue();
  }

  /** Has a cancellation give up something that other tasks wait for. */
  synchronized void hold(Runnable release) {
    releases.add(release);
    check();
  }

  synchronized void unhold(Runnable release) {
    releases.remove(release);
  }

  /** The result completes once the attempt can publish nothing more. */
  synchronized CompletableFuture<Void> cancel() {
    cancelled = true;
    stopIfDue();
    return stopped;
  }

  synchronized boolean isCancelled() {
    return cancelled;
  }

  private void check() {
    if (cancelled) {
      throw new CancellationException("The driver has cancelled this attempt");
    }
  }

  private void stopIfDue() {
    if (cancelled && publishing == 0 && !stopped.isDone()) {
      releases.forEach(Runnable::run);
      if (thread != null) {
        thread.interrupt();
      }
      stopped.complete(null);
    }
  }
}
