package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.NodeId;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;

/**
 * The tasks of one round that have failed, and where each may be tried again: on a node where it
 * has not failed, or else on such an executor, or else anywhere.
 */
final class FailedTasks {
  /** How long a task with tries to spare waits for another node, whose executors may be busy. */
  private static final Duration ELSEWHERE_WAIT = Duration.ofSeconds(30);

  /** How long last tries wait for an executor that was asked for on their behalf. */
  private static final Duration SPARE_WAIT = Duration.ofSeconds(30);

  /** How long after that no other is asked for. */
  private static final Duration SPARE_PAUSE = Duration.ofMinutes(5);

  private static final class History {
    final String firstCause;
    final Set<Member> executors = new HashSet<>();
    final Set<NodeId> nodes = new HashSet<>();
    int failures;
    long lastFailure;

    History(String firstCause) {
      this.firstCause = firstCause;
    }
  }

  private final RunnerContext context;
  private final Cluster cluster;
  private final ExecutorHealth health;
  private final String stage;
  private final Map<Integer, History> histories = new HashMap<>();
  private final Set<Integer> waiting = new LinkedHashSet<>();
  private OptionalLong spareDeadline = OptionalLong.empty();

  FailedTasks(RunnerContext context, ExecutorHealth health, String stage) {
    this.context = context;
    this.cluster = context.cluster();
    this.health = health;
    this.stage = stage;
  }

  void blame(int task, Member executor, String stackTrace) {
    History history = histories.computeIfAbsent(task, same -> new History(stackTrace));
    history.failures++;
    history.lastFailure = cluster.nanoTime();
    history.executors.add(executor);
    history.nodes.add(executor.node());
    if (histories.size() == 1 && history.failures == 1 && hasTriesLeft(task)) {
      context
          .progress()
          .notice(
              failed(task)
                  + ", and will be tried again: "
                  + stackTrace.lines().findFirst().orElse(""));
    }
  }

  boolean hasTriesLeft(int task) {
    History history = histories.get(task);
    return history == null || history.failures < context.tries();
  }

  boolean hasFailedOn(int task, Member executor) {
    History history = histories.get(task);
    return history != null && history.executors.contains(executor);
  }

  /**
   * Has a task wait here if it has ever failed, and returns whether so.
   *
   * @throws StageFailedException if it has used up its tries
   */
  boolean offer(int task) {
    History history = histories.get(task);
    if (history == null) {
      return false;
    } else if (!hasTriesLeft(task)) {
      throw new StageFailedException(
          failed(task)
              + (history.failures == 1
                  ? ":\n"
                  : " " + history.failures + " times. The first cause:\n")
              + history.firstCause);
    }
    waiting.add(task);
    return true;
  }

  int size() {
    return waiting.size();
  }

  /** Returns whether an executor was asked for lately, since tasks fail on all that there are. */
  boolean awaitsSpare() {
    return spareDeadline.isPresent() && cluster.nanoTime() - spareDeadline.getAsLong() < 0;
  }

  OptionalInt takeFor(Member executor) {
    for (Iterator<Integer> tasks = waiting.iterator(); tasks.hasNext(); ) {
      int task = tasks.next();
      if (mayRun(requireNonNull(histories.get(task)), executor)) {
        tasks.remove();
        return OptionalInt.of(task);
      }
    }
    return OptionalInt.empty();
  }

  private boolean mayRun(History history, Member executor) {
    int triesLeft = context.tries() - history.failures;
    if (!history.nodes.contains(executor.node())
        || (triesLeft > 2
            && cluster.nanoTime() - history.lastFailure >= ELSEWHERE_WAIT.toNanos())) {
      return true;
    } else if (health.anyUsable(other -> !history.nodes.contains(other.node()))) {
      return false;
    }
    boolean untriedExists = health.anyUsable(other -> !history.executors.contains(other));
    // The job must not fail for having all its executors on one bad node, or one bad executor.
    if (triesLeft == 1
        && !health.anyUsable(other -> !other.node().equals(executor.node()))
        && (cluster.hasSeveralNodes() || (history.executors.size() == 1 && !untriedExists))) {
      askForSpare(executor.node());
      if (awaitsSpare()) {
        return false;
      }
    }
    return !untriedExists || !history.executors.contains(executor);
  }

  /** Asks for another executor, unless one was asked for lately. */
  void askForSpare(NodeId notOn) {
    long now = cluster.nanoTime();
    if (spareDeadline.isEmpty() || now - spareDeadline.getAsLong() >= SPARE_PAUSE.toNanos()) {
      spareDeadline = OptionalLong.of(now + (cluster.addSpare(notOn) ? SPARE_WAIT.toNanos() : 0));
    }
  }

  private String failed(int task) {
    return "Task " + task + " of '" + stage + "' failed";
  }
}
