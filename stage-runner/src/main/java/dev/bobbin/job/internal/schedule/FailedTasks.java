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
import java.util.Set;

/**
 * Holds the failed tasks of one round, and decides where each is retried: preferably on a node
 * where it has not failed, else on an executor where it has not, else anywhere.
 */
final class FailedTasks {
  /** How long a task with several tries left waits for a free slot on another node. */
  private static final Duration ELSEWHERE_WAIT = Duration.ofSeconds(30);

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
  private final SpareRequest spare;
  private final String stage;
  private final Map<Integer, History> histories = new HashMap<>();
  private final Set<Integer> waiting = new LinkedHashSet<>();

  FailedTasks(RunnerContext context, ExecutorHealth health, SpareRequest spare, String stage) {
    this.context = context;
    this.cluster = context.cluster();
    this.health = health;
    this.spare = spare;
    this.stage = stage;
  }

  void recordFailure(int task, Member executor, String stackTrace) {
    History history = histories.computeIfAbsent(task, key -> new History(stackTrace));
    history.failures++;
    history.lastFailure = cluster.nanoTime();
    history.executors.add(executor);
    history.nodes.add(executor.node());
    if (histories.size() == 1 && history.failures == 1 && hasTriesLeft(task)) {
      String cause = stackTrace.lines().findFirst().orElse("");
      context.progress().notice(failed(task) + ", and will be tried again: " + cause);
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
   * Queues a task for a retry. Returns false if it has never failed.
   *
   * @throws StageFailedException if it has used up its tries
   */
  boolean offer(int task) {
    History history = histories.get(task);
    if (history == null) {
      return false;
    } else if (!hasTriesLeft(task)) {
      String times =
          history.failures == 1 ? "" : " " + history.failures + " times. The first cause";
      throw new StageFailedException(failed(task) + times + ":\n" + history.firstCause);
    }
    waiting.add(task);
    return true;
  }

  int size() {
    return waiting.size();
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
    // Hold the last try for a spare, so that one bad node or executor cannot fail the job.
    if (triesLeft == 1
        && !health.anyUsable(other -> !other.node().equals(executor.node()))
        && (cluster.hasSeveralNodes() || (history.executors.size() == 1 && !untriedExists))) {
      spare.request(executor.node());
      if (spare.isPending()) {
        return false;
      }
    }
    return !untriedExists || !history.executors.contains(executor);
  }

  private String failed(int task) {
    return "Task " + task + " of '" + stage + "' failed";
  }
}
