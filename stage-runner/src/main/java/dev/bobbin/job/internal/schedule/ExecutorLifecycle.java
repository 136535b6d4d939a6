package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.Cluster.Source;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * Tracks a job's executors from registration to release, and decides how their tasks end. It has no
 * thread, lock or socket, so that the simulation can drive it.
 */
public final class ExecutorLifecycle {
  /** How long YARN gets to say why an executor has vanished, before its container is released. */
  static final Duration DIAGNOSIS_TIMEOUT = Duration.ofSeconds(5);

  /**
   * How long an idle executor on a draining node is kept for its blocks to move to another's
   * memory. Its container may be what keeps that other from starting.
   */
  static final Duration MOVE_TIMEOUT = Duration.ofSeconds(20);

  /** The source of containers. Neither method may block. */
  public interface Allocator {
    /** Asks for one more container; see {@link Cluster#addSpare}. */
    boolean addSpare();

    /** Gives a container back, and with {@code replace} asks for another. */
    void release(ExecutorId executor, boolean replace);
  }

  /**
   * An executor only moves down this list.
   *
   * <ul>
   *   <li>ACTIVE to DRAINING: it is replaced, or its node is decommissioned.
   *   <li>ACTIVE to RETIRING: it has been idle for the timeout.
   *   <li>DRAINING to RETIRING: only cancelled tasks are left on it, and no block is moving.
   *   <li>ACTIVE or DRAINING to LOST: the master has fenced it.
   *   <li>RETIRING to ENDED: the master has fenced it.
   *   <li>LOST to ENDED: its node is lost, or {@link #DIAGNOSIS_TIMEOUT} has passed.
   *   <li>Any to ENDED: YARN reports that its container has ended.
   * </ul>
   */
  private enum State {
    /** It takes tasks. */
    ACTIVE,
    /** It finishes its tasks, and takes no more. */
    DRAINING,
    /** It is saving its cached blocks to its node. */
    RETIRING,
    /** It is gone, and YARN has not said why yet. */
    LOST,
    /** Its container is released. */
    ENDED
  }

  private static final class Executor {
    final Member member;

    /** The launches that have neither ended nor been cancelled. */
    final Set<Long> running = new HashSet<>();

    /** The launches whose call has failed, which end when the reason is known. */
    final List<Launch> failedCalls = new ArrayList<>();

    State state = State.ACTIVE;
    ExecutorEnd reason = ExecutorEnd.RETIRED;

    /** When it became idle or, once it is lost, when that happened. */
    long since;

    Executor(Member member, long now) {
      this.member = member;
      since = now;
    }
  }

  private final Allocator allocator;
  private final Progress progress;
  private final Duration idleTimeout;
  private final LongSupplier nanoClock;
  private final Map<ExecutorId, Executor> executors = new LinkedHashMap<>();

  /** The executor of each launch whose call is open. A call may outlast its executor. */
  private final Map<Long, Executor> calls = new HashMap<>();

  private final Queue<Ended> ended = new ArrayDeque<>();

  public ExecutorLifecycle(
      Allocator allocator, Progress progress, Duration idleTimeout, LongSupplier nanoClock) {
    this.allocator = allocator;
    this.progress = progress;
    this.idleTimeout = idleTimeout;
    this.nanoClock = nanoClock;
  }

  /** Returns the executors that take tasks. */
  public List<Member> active() {
    return executors.values().stream()
        .filter(executor -> executor.state == State.ACTIVE)
        .map(executor -> executor.member)
        .toList();
  }

  /** Returns how many executors have registered and still have their container. */
  public int size() {
    return executors.size();
  }

  public void registered(Member member) {
    executors.put(member.id(), new Executor(member, nanoClock.getAsLong()));
  }

  public void fenced(ExecutorId id, boolean nodeIsLost) {
    Executor executor = executors.get(id);
    if (executor == null) {
      return;
    } else if (nodeIsLost) {
      end(executor, ExecutorEnd.nodeLost(id, ""));
    } else if (executor.state == State.RETIRING) {
      end(executor, executor.reason);
    } else {
      executor.state = State.LOST;
      executor.since = nanoClock.getAsLong();
    }
  }

  /** Handles YARN's report that an executor's container has ended. */
  public void exited(ExecutorId id, ExecutorEnd reason) {
    Executor executor = executors.get(id);
    if (executor != null) {
      end(executor, reason);
    }
  }

  /** Drains an executor, so that another takes its place. */
  public void replace(ExecutorId id, String reason) {
    Executor executor = executors.get(id);
    // Request the replacement now: a running task may hang, and keep this executor for ever.
    if (executor != null
        && drain(executor, ExecutorEnd.replaced(id, reason))
        && !executor.running.isEmpty()) {
      allocator.addSpare();
    }
  }

  /** Replaces the executors of a node on which tasks fail. */
  public void replaceAllOn(NodeId node) {
    executorsOn(node).forEach(executor -> replace(executor.member.id(), "its node is avoided"));
  }

  /** Drains the executors of a node that YARN is decommissioning. */
  public void decommission(NodeId node) {
    executorsOn(node)
        .forEach(executor -> drain(executor, ExecutorEnd.drained(executor.member.id())));
  }

  /**
   * Applies expired timeouts, and returns the executors that now retire. The caller must have each
   * save its blocks, and then have the master fence it.
   *
   * @param isMoving whether the master is moving blocks out of an executor's memory
   */
  public List<Member> tick(Predicate<Member> isMoving) {
    List<Member> retiring = new ArrayList<>();
    for (Executor executor : List.copyOf(executors.values())) {
      long elapsed = nanoClock.getAsLong() - executor.since;
      if (executor.state == State.LOST && elapsed >= DIAGNOSIS_TIMEOUT.toNanos()) {
        end(executor, ExecutorEnd.unresponsive(executor.member.id()));
      } else if (executor.running.isEmpty() && isDue(executor, elapsed, isMoving)) {
        executor.state = State.RETIRING;
        retiring.add(executor.member);
      }
    }
    return retiring;
  }

  private boolean isDue(Executor executor, long idle, Predicate<Member> isMoving) {
    return executor.state == State.DRAINING
        ? idle >= MOVE_TIMEOUT.toNanos() || !isMoving.test(executor.member)
        : executor.state == State.ACTIVE && idle >= idleTimeout.toNanos();
  }

  /**
   * Records a launch, or returns false if its executor takes no more tasks. The caller makes the
   * call, and reports its end with {@link #answered} or {@link #callFailed}.
   */
  public boolean launch(Launch launch) {
    Executor executor = executors.get(launch.executor().id());
    if (executor == null || executor.state != State.ACTIVE) {
      return false;
    }
    executor.running.add(launch.number());
    calls.put(launch.number(), executor);
    return true;
  }

  /** Stops a launch from keeping its executor busy. Returns whether it needs an interrupt. */
  public boolean cancel(Launch launch) {
    Executor executor = calls.get(launch.number());
    return executor != null && executor.state != State.ENDED && removeRunning(executor, launch);
  }

  /** Ends a launch with its executor's answer. Returns false if it had been cancelled. */
  public boolean answered(Launch launch, TaskOutcome outcome) {
    ended.add(new Ended(launch, outcome, Source.TASK));
    return removeRunning(requireNonNull(calls.remove(launch.number())), launch);
  }

  /**
   * Records that a launch's call has failed and its executor is fenced. The launch ends only once
   * the cause is known, since a preemption must not count against the task.
   */
  public void callFailed(Launch launch) {
    Executor executor = requireNonNull(calls.remove(launch.number()));
    executor.failedCalls.add(launch);
    if (executor.state == State.ENDED) {
      endFailedCalls(executor);
    }
  }

  public boolean hasEndedLaunch() {
    return !ended.isEmpty();
  }

  public Optional<Ended> takeEndedLaunch() {
    return Optional.ofNullable(ended.poll());
  }

  private List<Executor> executorsOn(NodeId node) {
    return executors.values().stream()
        .filter(executor -> executor.member.node().equals(node))
        .toList();
  }

  /** Returns false if the executor was leaving already. */
  private boolean drain(Executor executor, ExecutorEnd reason) {
    if (executor.state != State.ACTIVE) {
      return false;
    }
    executor.state = State.DRAINING;
    executor.since = nanoClock.getAsLong();
    executor.reason = reason;
    return true;
  }

  private boolean removeRunning(Executor executor, Launch launch) {
    if (executor.state == State.ACTIVE || executor.state == State.DRAINING) {
      executor.since = nanoClock.getAsLong();
    }
    return executor.running.remove(launch.number());
  }

  private void end(Executor executor, ExecutorEnd reason) {
    executors.remove(executor.member.id());
    executor.state = State.ENDED;
    executor.reason = reason;
    boolean stillWanted = !reason.equals(ExecutorEnd.RETIRED);
    allocator.release(executor.member.id(), stillWanted);
    if (stillWanted) {
      progress.notice(reason.summary());
    }
    endFailedCalls(executor);
  }

  private void endFailedCalls(Executor executor) {
    TaskFailure.Builder failure = TaskFailure.newBuilder().setStackTrace(executor.reason.text());
    TaskOutcome outcome = TaskOutcome.newBuilder().setFailure(failure).build();
    Source source = executor.reason.blameless() ? Source.WITHDRAWAL : Source.DEATH;
    executor.failedCalls.forEach(launch -> ended.add(new Ended(launch, outcome, source)));
    executor.failedCalls.clear();
  }
}
