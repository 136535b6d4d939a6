package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.Threads;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the steps of calls on worker threads, fairly between applications.
 *
 * <p>A free thread goes to the application with the fewest steps running. That alone is not enough:
 * a job with one reader would get a ninth of a disk on which another keeps eight reads queued. So
 * each application is also limited to as many steps at once as the least demanding one has, or to
 * {@link ServerLimits#contendedThreads} if that is more, which keeps all disks busy.
 *
 * <p>A call is queued at most once, so the limit on streams also limits the queues.
 */
final class FairScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FairScheduler.class);

  /** How long an idle application still counts, since its next step is probably on the way. */
  private static final long IDLE_GRACE_NANOS = MILLISECONDS.toNanos(20);

  /** A step that runs longer, such as a large commit, no longer counts against its application. */
  private static final long LONG_STEP_NANOS = SECONDS.toNanos(1);

  /** Work that is done a little at a time. A step that throws is its last. */
  interface Steps {
    /** Runs one step, and returns whether another is due. */
    boolean step();
  }

  /** One application's steps. Only the scheduler uses it, under its lock. */
  private static final class AppQueue {
    final Queue<Steps> waiting = new ArrayDeque<>();
    final List<Running> running = new ArrayList<>();
    long lastServed;

    int demand() {
      return waiting.size() + running.size();
    }
  }

  private record Running(AppQueue queue, Steps steps, long since) {}

  private final ServerLimits limits;
  private final LongSupplier nanoClock;
  private final ThreadPoolExecutor threads;

  @GuardedBy("this")
  private final Map<String, AppQueue> queues = new HashMap<>();

  @GuardedBy("this")
  private int busyThreads;

  FairScheduler(String name, ServerLimits limits, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    this.limits = limits;
    threads = Threads.pool(name, limits.workerThreads() + 1);
  }

  /** Queues work, or returns false if the scheduler is closed. */
  synchronized boolean submit(String application, Steps steps) {
    if (threads.isShutdown()) {
      return false;
    }
    queues.computeIfAbsent(application, same -> new AppQueue()).waiting.add(steps);
    dispatch();
    return true;
  }

  /** Starts all steps that may run. Call it periodically too, as a step turns long over time. */
  synchronized void dispatch() {
    while (busyThreads <= limits.workerThreads() && !threads.isShutdown()) {
      Running first = takeNext();
      if (first == null) {
        return;
      }
      try {
        threads.execute(() -> work(first));
        busyThreads++;
      } catch (OutOfMemoryError noThread) {
        first.queue().running.remove(first);
        first.queue().waiting.add(first.steps());
        LOG.warn("Cannot start a worker, and will try again: {}", noThread.toString());
        return;
      }
    }
  }

  synchronized int waiting() {
    return queues.values().stream().mapToInt(queue -> queue.waiting.size()).sum();
  }

  /** Runs steps until none may start, because a thread hand-off costs more than most steps. */
  private void work(Running first) {
    for (Running current = first; current != null; ) {
      boolean again = false;
      try {
        again = current.steps().step();
      } catch (RuntimeException | Error e) {
        LOG.error("A step has failed", e);
      } finally {
        current = finish(current, again);
      }
    }
  }

  private synchronized @Nullable Running finish(Running done, boolean again) {
    done.queue().running.remove(done);
    done.queue().lastServed = nanoClock.getAsLong();
    if (again) {
      done.queue().waiting.add(done.steps());
    }
    Running next = takeNext();
    busyThreads -= next == null ? 1 : 0;
    dispatch();
    return next;
  }

  @GuardedBy("this")
  private @Nullable Running takeNext() {
    long now = nanoClock.getAsLong();
    int minDemand = Integer.MAX_VALUE;
    for (Iterator<AppQueue> all = queues.values().iterator(); all.hasNext(); ) {
      AppQueue queue = all.next();
      if (queue.demand() == 0 && now - queue.lastServed > IDLE_GRACE_NANOS) {
        all.remove();
      } else {
        minDemand = Math.min(minDemand, queue.demand());
      }
    }
    int allowed = Math.max(limits.contendedThreads(), minDemand);
    AppQueue best = null;
    for (AppQueue queue : queues.values()) {
      if (mayStart(queue, allowed, now) && (best == null || comesBefore(queue, best))) {
        best = queue;
      }
    }
    if (best == null) {
      return null;
    }
    Running next = new Running(best, best.waiting.remove(), now);
    best.running.add(next);
    return next;
  }

  private boolean mayStart(AppQueue queue, int allowed, long now) {
    if (queue.waiting.isEmpty() || queue.running.size() >= limits.workerThreads()) {
      return false;
    }
    int recent = 0;
    for (Running step : queue.running) {
      recent += now - step.since() < LONG_STEP_NANOS ? 1 : 0;
    }
    return recent < allowed;
  }

  private static boolean comesBefore(AppQueue queue, AppQueue other) {
    return queue.running.size() != other.running.size()
        ? queue.running.size() < other.running.size()
        : queue.lastServed - other.lastServed < 0;
  }

  /** Refuses new work, and waits a few seconds at most for queued steps. */
  @Override
  public void close() {
    synchronized (this) {
      threads.shutdown();
    }
    Threads.drain(threads);
  }
}
