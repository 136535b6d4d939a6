package dev.bobbin.job.internal.executor;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Cancels one attempt of a task. The task may ignore the interrupt and keep running, so it stores a
 * cached block or creates an output file only between {@link #beginPublishing} and {@link
 * #endPublishing}. A cancellation waits for such a step to end, and lets no other begin. Map
 * outputs need no such guard, since they are read only if the driver chooses them.
 */
final class Cancellation {
  /** ACTIVE becomes CANCELLING on {@link #cancel}, and then STOPPED once no step is publishing. */
  private enum State {
    ACTIVE,
    CANCELLING,
    STOPPED
  }

  private final CompletableFuture<Void> stopped = new CompletableFuture<>();

  @GuardedBy("this")
  private final Set<Runnable> releases = new HashSet<>();

  @GuardedBy("this")
  private @Nullable Thread thread;

  @GuardedBy("this")
  private int publishing;

  @GuardedBy("this")
  private State state = State.ACTIVE;

  /** Makes the calling thread the one to interrupt. */
  synchronized void start() {
    check();
    thread = Thread.currentThread();
  }

  /** Prevents further interrupts, so that the thread can clean up and run another task. */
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

  /** Adds an action that a cancellation runs, to release something that other tasks wait for. */
  synchronized void addReleaseAction(Runnable release) {
    releases.add(release);
    check();
  }

  synchronized void removeReleaseAction(Runnable release) {
    releases.remove(release);
  }

  /** Cancels the attempt. The result completes once it can publish nothing more. */
  synchronized CompletableFuture<Void> cancel() {
    if (state == State.ACTIVE) {
      state = State.CANCELLING;
    }
    stopIfDue();
    return stopped;
  }

  synchronized boolean isCancelled() {
    return state != State.ACTIVE;
  }

  @GuardedBy("this")
  private void check() {
    if (state != State.ACTIVE) {
      throw new CancellationException("The driver has cancelled this attempt");
    }
  }

  @GuardedBy("this")
  private void stopIfDue() {
    if (state == State.CANCELLING && publishing == 0) {
      releases.forEach(Runnable::run);
      if (thread != null) {
        thread.interrupt();
      }
      state = State.STOPPED;
      stopped.complete(null);
    }
  }
}
