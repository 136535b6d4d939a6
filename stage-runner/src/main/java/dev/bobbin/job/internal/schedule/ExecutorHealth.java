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
 * <p>One on which several different tasks have failed, with no success between them, is suspended:
 * it gets tasks only if all others are suspended too. Once those tasks have succeeded elsewhere the
 * fault is shown to be its own, and it is replaced or excluded.
 */
final class ExecutorHealth {
  static final int SEVERAL = 3;

  private record Task(int stage, int partition) {}

  /** The tasks that have failed in one place since its last success. */
  private static final class Streak {
    final Set<Task> suspicions = new HashSet<>();
    int succeededElsewhere;

    boolean suspends() {
      return suspicions.size() + succeededElsewhere >= SEVERAL;
    }

    /** Returns whether the place is now shown to be at fault. */
    boolean convicts(Task succeeded) {
      return suspicions.remove(succeeded) && ++succeededElsewhere >= SEVERAL;
    }
  }

  private final Cluster cluster;
  private final Map<Member, Streak> executors = new LinkedHashMap<>();
  private final Map<NodeId, Streak> nodes = new LinkedHashMap<>();
  private final Set<Member> dead = new HashSet<>();

  ExecutorHealth(Cluster cluster) {
    this.cluster = cluster;
  }

  void failed(StagePlan stage, Cluster.Ended ended) {
    // A death is one failure, however many tasks it ends.
    if (ended.source() == Cluster.Source.TASK || dead.add(ended.launch().executor())) {
      suspect(stage, ended.launch());
    }
  }

  /** Notes an attempt that has failed, or that a later one has overtaken. */
  void suspect(StagePlan stage, Cluster.Launch launch) {
    Task task = new Task(stage.number, launch.task().getPartition());
    executors.computeIfAbsent(launch.executor(), same -> new Streak()).suspicions.add(task);
    nodes.computeIfAbsent(launch.executor().node(), same -> new Streak()).suspicions.add(task);
  }

  void succeeded(StagePlan stage, Cluster.Launch launch) {
    executors.remove(launch.executor());
    nodes.remove(launch.executor().node());
    Task task = new Task(stage.number, launch.task().getPartition());
    String reason = SEVERAL + " tasks failed or straggled there, and succeeded elsewhere";
    takeConvicted(nodes, task).forEach(node -> cluster.exclude(node, reason));
    takeConvicted(executors, task).forEach(executor -> cluster.replace(executor, reason));
  }

  private static <P> List<P> takeConvicted(Map<P, Streak> streaks, Task succeeded) {
    List<P> convicted = new ArrayList<>();
    streaks.forEach(
        (place, streak) -> {
          if (streak.convicts(succeeded)) {
            convicted.add(place);
          }
        });
    convicted.forEach(streaks::remove);
    return convicted;
  }

  /** Forgets the failures of tasks that will not be tried again, which may be their own fault. */
  void dropSuspicions() {
    dead.clear();
    if (!executors.isEmpty()) {
      executors.keySet().retainAll(Set.copyOf(cluster.executors()));
    }
    executors.values().forEach(streak -> streak.suspicions.clear());
    nodes.values().forEach(streak -> streak.suspicions.clear());
  }

  boolean isSuspended(Member executor) {
    return rank(executor) > 0;
  }

  /**
   * Returns whether an executor may have tasks, which a suspended one may only if no other is
   * better.
   */
  boolean isUsable(Member executor) {
    int rank = rank(executor);
    return rank == 0 || cluster.executors().stream().noneMatch(other -> rank(other) < rank);
  }

  /** Returns whether any executor that may have tasks meets a condition. */
  boolean anyUsable(Predicate<Member> condition) {
    List<Member> all = cluster.executors();
    int best = all.stream().mapToInt(this::rank).min().orElse(0);
    return all.stream().anyMatch(executor -> rank(executor) == best && condition.test(executor));
  }

  private int rank(Member executor) {
    return (suspends(executors.get(executor)) ? 2 : 0)
        + (suspends(nodes.get(executor.node())) ? 1 : 0);
  }

  private static boolean suspends(@Nullable Streak streak) {
    return streak != null && streak.suspends();
  }
}
