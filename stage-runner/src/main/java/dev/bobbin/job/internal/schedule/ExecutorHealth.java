package dev.bobbin.job.internal.schedule;

import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.NodeId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the executors and nodes on which tasks fail or hang.
 *
 * <p>An executor or node is suspended once several different tasks have failed there with no
 * success in between. It then gets tasks only if all others are suspended too. When those tasks
 * have succeeded elsewhere, the fault is known to be its own, and it is replaced or excluded.
 */
final class ExecutorHealth {
  static final int FAILURE_LIMIT = 3;

  private record Task(int stage, int partition) {}

  /** The tasks that have failed on one executor or node since its last success. */
  private static final class Streak {
    final Set<Task> failedTasks = new HashSet<>();
    int succeededElsewhere;

    /** Records a success elsewhere, and returns whether this place is now known to be faulty. */
    boolean confirmFault(Task succeeded) {
      return failedTasks.remove(succeeded) && ++succeededElsewhere >= FAILURE_LIMIT;
    }
  }

  private final Cluster cluster;
  private final Map<Member, Streak> executors = new LinkedHashMap<>();
  private final Map<NodeId, Streak> nodes = new LinkedHashMap<>();
  private final Set<Member> deadExecutors = new HashSet<>();

  ExecutorHealth(Cluster cluster) {
    this.cluster = cluster;
  }

  void failed(StagePlan stage, Cluster.Ended ended) {
    // A death is one failure, however many tasks it ends.
    if (ended.source() == Cluster.Source.TASK || deadExecutors.add(ended.launch().executor())) {
      recordFailure(stage, ended.launch());
    }
  }

  /** Counts against its executor and node an attempt that failed, or lost to a later one. */
  void recordFailure(StagePlan stage, Cluster.Launch launch) {
    Task task = new Task(stage.number, launch.task().getPartition());
    executors.computeIfAbsent(launch.executor(), key -> new Streak()).failedTasks.add(task);
    nodes.computeIfAbsent(launch.executor().node(), key -> new Streak()).failedTasks.add(task);
  }

  void succeeded(StagePlan stage, Cluster.Launch launch) {
    executors.remove(launch.executor());
    nodes.remove(launch.executor().node());
    Task task = new Task(stage.number, launch.task().getPartition());
    String reason = FAILURE_LIMIT + " tasks failed or straggled there, and succeeded elsewhere";
    takeFaulty(nodes, task).forEach(node -> cluster.exclude(node, reason));
    takeFaulty(executors, task).forEach(executor -> cluster.replace(executor, reason));
  }

  private static <P> List<P> takeFaulty(Map<P, Streak> streaks, Task succeeded) {
    List<P> faulty = new ArrayList<>();
    for (Map.Entry<P, Streak> streak : streaks.entrySet()) {
      if (streak.getValue().confirmFault(succeeded)) {
        faulty.add(streak.getKey());
      }
    }
    faulty.forEach(streaks::remove);
    return faulty;
  }

  /** Drops the failures of tasks that will not be retried, since those tasks may be at fault. */
  void dropUnconfirmedFailures() {
    deadExecutors.clear();
    if (!executors.isEmpty()) {
      executors.keySet().retainAll(Set.copyOf(cluster.executors()));
    }
    executors.values().forEach(streak -> streak.failedTasks.clear());
    nodes.values().forEach(streak -> streak.failedTasks.clear());
  }

  boolean isSuspended(Member executor) {
    return rank(executor) > 0;
  }

  /** Returns whether an executor may get tasks. A suspended one may only if none is healthier. */
  boolean isUsable(Member executor) {
    int rank = rank(executor);
    return rank == 0 || rank <= bestRank(cluster.executors());
  }

  boolean anyUsable(Predicate<Member> condition) {
    List<Member> all = cluster.executors();
    int best = bestRank(all);
    return all.stream().anyMatch(executor -> rank(executor) == best && condition.test(executor));
  }

  private int bestRank(List<Member> all) {
    return all.stream().mapToInt(this::rank).min().orElse(Integer.MAX_VALUE);
  }

  /** Returns 0 for a healthy executor, and more for a less healthy one. */
  private int rank(Member executor) {
    return (reachesLimit(executors.get(executor)) ? 2 : 0)
        + (reachesLimit(nodes.get(executor.node())) ? 1 : 0);
  }

  private static boolean reachesLimit(@Nullable Streak streak) {
    return streak != null && streak.failedTasks.size() + streak.succeededElsewhere >= FAILURE_LIMIT;
  }
}
