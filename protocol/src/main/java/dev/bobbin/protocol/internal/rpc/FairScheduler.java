package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.Threads;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ThreadPoolExecutor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the steps of calls on worker threads, fairly between applications.
 *
 * <p>A free thread goes to the application with the fewest steps running. That alone would leave a
 * job with one reader a ninth of a disk on which another keeps eight reads queued. So an
 * application also runs no more steps at once than the most modest other one asks for, but never
 * fewer than there are disks to keep busy.
 *
 * <p>A call is queued at most once, so the bound on streams also bounds the queues.
 */
final class FairScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FairScheduler.class);

  /**
   * An application still counts for this long after its last step, since its next is probably on
   * the way.
   */
  private static final long ANTICIPATION = MILLISECONDS.toNanos(20);

  /**
   * A step that takes longer, as a large commit does, no longer holds back its application's
   * others.
   */
  private static final long LONG_STEP = SECONDS.toNanos(1);

  /** Work that is done a little at a time. A step that throws is its last. */
  interface Steps {
    /** Returns whether another step is due. */
    boolean step();
  }

  private static final class Lane {
    final Queue<Steps> waiting = new ArrayDeque<>();
    final List<Running> running = new ArrayList<>();
    long lastServed;

    int demand() {
      return waiting.size() + running.size();
    }
  }

  private record Running(Lane lane, Steps steps, long since) {}

  private final ServerLimits bounds;
  private final ThreadPoolExecutor threads;
  private final Map<String, Lane> lanes = new HashMap<>();
  private int busy;

  FairScheduler(String name, ServerLimits bounds) {
    this.bounds = bounds;
    threads = Threads.pool(name, bounds.workerThreads() + 1);
  }

  /** Returns false once this is closed. */
  synchronized boolean submit(String application, Steps steps) {
    if (threads.isShutdown()) {
      return false;
    }
    lanes.computeIfAbsent(application, same -> new Lane()).waiting.add(steps);
    dispatch();
    return true;
  }

  /** Starts what may run. Call it now and then too, since steps become long without an event. */
  synchronized void dispatch() {
    while (busy <= bounds.workerThreads() && !threads.isShutdown()) {
      Running first = takeNext();
      if (first == null) {
        return;
      }
      try {
        threads.execute(() -> work(first));
        busy++;
      } catch (OutOfMemoryError noThread) {
        first.lane().running.remove(first);
        first.lane().waiting.add(first.steps());
        LOG.warn("Cannot start a worker, and will try again: {}", noThread.toString());
        return;
      }
    }
  }

  synchronized int waiting() {
    return lanes.values().stream().mapToInt(lane -> lane.waiting.size()).sum();
  }

  /** A thread goes straight on to the next step, because a hand-off costs more than most steps. */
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
    done.lane().running.remove(done);
    done.lane().lastServed = System.nanoTime();
    if (again) {
      done.lane().waiting.add(done.steps());
    }
    Running next = takeNext();
    busy -= next == null ? 1 : 0;
    dispatch();
    return next;
  }

  private @Nullable Running takeNext() {
    long now = System.nanoTime();
    int leastDemand = Integer.MAX_VALUE;
    for (Iterator<Lane> all = lanes.values().iterator(); all.hasNext(); ) {
      Lane lane = all.next();
      if (lane.demand() == 0 && now - lane.lastServed > ANTICIPATION) {
        all.remove();
      } else {
        leastDemand = Math.min(leastDemand, lane.demand());
      }
    }
    int allowed = Math.max(bounds.contendedThreads(), leastDemand);
    Lane best = null;
    for (Lane lane : lanes.values()) {
      if (mayStart(lane, allowed, now) && (best == null || comesBefore(lane, best))) {
        best = lane;
      }
    }
    if (best == null) {
      return null;
    }
    Running next = new Running(best, best.waiting.remove(), now);
    best.running.add(next);
    return next;
  }

  private boolean mayStart(Lane lane, int allowed, long now) {
    if (lane.waiting.isEmpty() || lane.running.size() >= bounds.workerThreads()) {
      return false;
    }
    int recent = 0;
    for (Running step : lane.running) {
      recent += now - step.since() < LONG_STEP ? 1 : 0;
    }
    return recent < allowed;
  }

  private static boolean comesBefore(Lane lane, Lane other) {
    return lane.running.size() != other.running.size()
        ? lane.running.size() < other.running.size()
        : lane.lastServed - other.lastServed < 0;
  }

  /** Lets queued steps finish, for a few seconds at most. */
  @Override
  public void close() {
    synchronized (this) {
      threads.shutdown();
    }
    Threads.drain(threads);
  }
}
