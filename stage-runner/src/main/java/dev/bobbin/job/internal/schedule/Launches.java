package dev.bobbin.job.internal.schedule;

import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.RunTask;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Tracks the task attempts that occupy executors' slots. A cancelled attempt keeps its slot until
 * its thread ends, which may be stages later.
 */
final class Launches {
  /** How long cancelled attempts may hold all the slots of an executor, while tasks wait. */
  private static final Duration SHORT_STUCK_TIMEOUT = Duration.ofSeconds(10);

  private static final Duration LONG_STUCK_TIMEOUT = Duration.ofMinutes(1);

  private record Cancelled(Member executor, long time) {}

  private final Cluster cluster;
  private final Map<Member, Integer> busySlots = new HashMap<>();
  private final Map<Long, Cancelled> cancelled = new LinkedHashMap<>();

  /** The executors with a free slot. With this, a task's end needs no scan of all executors. */
  private final Set<Member> free = new LinkedHashSet<>();

  private long lastNumber;
  private int occupiedSlots;

  Launches(Cluster cluster) {
    this.cluster = cluster;
  }

  void refreshExecutors() {
    free.clear();
    cluster.executors().stream()
        .filter(executor -> busySlots.getOrDefault(executor, 0) < executor.slots())
        .forEach(free::add);
  }

  List<Member> freeExecutors() {
    return List.copyOf(free);
  }

  int occupiedSlots() {
    return occupiedSlots;
  }

  /** Returns whether a cancelled attempt holds a slot of an executor that still takes tasks. */
  boolean mayRegainSlots() {
    return cancelled.values().stream()
        .map(Cancelled::executor)
        .anyMatch(cluster.executors()::contains);
  }

  /** Starts an attempt, or returns empty if the executor has just left. */
  Optional<Launch> start(Member executor, RunTask.Builder task) {
    Launch launch = new Launch(executor, task.setLaunch(++lastNumber).build());
    boolean started = cluster.launch(launch);
    if (!started || busySlots.merge(executor, 1, Integer::sum) == executor.slots()) {
      free.remove(executor);
    }
    occupiedSlots += started ? 1 : 0;
    return started ? Optional.of(launch) : Optional.empty();
  }

  void cancel(Launch launch) {
    cancelled.put(launch.number(), new Cancelled(launch.executor(), cluster.nanoTime()));
    cluster.cancel(launch);
  }

  /** Waits for the end of an attempt that was not cancelled. May return empty before the time. */
  Optional<Ended> await(Duration time) {
    return cluster.await(time).filter(this::release);
  }

  private boolean release(Ended ended) {
    Member executor = ended.launch().executor();
    busySlots.computeIfPresent(executor, (key, busy) -> busy == 1 ? null : busy - 1);
    occupiedSlots--;
    free.add(executor);
    if (cancelled.remove(ended.launch().number()) == null) {
      return true;
    }
    for (MapOutput output : ended.outcome().getSuccess().getMapOutputsList()) {
      StoredOutput.copiesOf(executor.node(), output).forEach(cluster::discard);
    }
    return false;
  }

  /**
   * Replaces executors whose slots are held by cancelled attempts, since a thread cannot be killed.
   * The timeout is shorter if all slots are held, or a straggler needs one.
   */
  void replaceStuckExecutors(boolean forStraggler) {
    long now = cluster.nanoTime();
    Map<Member, Integer> stuckSlots = new HashMap<>();
    for (Cancelled attempt : cancelled.values()) {
      Member executor = attempt.executor();
      long age = now - attempt.time();
      if (age >= (forStraggler ? SHORT_STUCK_TIMEOUT : LONG_STUCK_TIMEOUT).toNanos()
          || (age >= SHORT_STUCK_TIMEOUT.toNanos()
              && stuckSlots.merge(executor, 1, Integer::sum) == executor.slots())) {
        cluster.replace(executor, "a task that was cancelled does not end");
      }
    }
  }
}
