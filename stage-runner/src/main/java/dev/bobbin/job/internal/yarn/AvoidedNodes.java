package dev.bobbin.job.internal.yarn;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.NodeId;

/**
 * The nodes on which a job wants no container: permanently if they lack the service, and for a
 * while if containers do not start or tasks fail there. It is not thread-safe.
 */
final class AvoidedNodes {
  private static final Duration FIRST_PAUSE = Duration.ofMinutes(1);
  private static final int MAX_DOUBLINGS = 6;

  /** How long a job without any container waits for one on a node that is not excluded. */
  private static final Duration MAX_WAIT_FOR_OTHERS = Duration.ofSeconds(30);

  private record Pause(int number, long end) {}

  private final LongSupplier nanoClock;
  private final Set<NodeId> withoutService = new HashSet<>();
  private final Map<NodeId, Pause> paused = new HashMap<>();
  private final Map<NodeId, Long> excludedUntil = new HashMap<>();
  private long waitingSince;
  private boolean waiting;
  private final int partitionNodes;
  private int clusterSize;

  /** {@code partitionNodes} is how many nodes the job may use, or zero for all. */
  AvoidedNodes(LongSupplier nanoClock, int partitionNodes) {
    this.partitionNodes = partitionNodes;
    this.nanoClock = nanoClock;
  }

  /** Keeps the largest count, since a restarted ResourceManager counts up from zero. */
  void updateClusterSize(int nodes) {
    clusterSize = Math.max(clusterSize, nodes);
  }

  private int usableNodes() {
    return partitionNodes > 0 ? partitionNodes : clusterSize;
  }

  /** Avoids a node that lacks the service, and returns whether it is the first such node. */
  boolean lacksService(NodeId node) {
    return withoutService.add(node) && withoutService.size() == 1;
  }

  int nodesWithService() {
    return usableNodes() - withoutService.size();
  }

  /** Avoids a node on which tasks fail. */
  void exclude(NodeId node, Duration time) {
    long end = nanoClock.getAsLong() + time.toNanos();
    excludedUntil.merge(node, end, (one, other) -> one - other > 0 ? one : other);
  }

  /** Records whether the job has no container and wants one. A long wait lifts all exclusions. */
  void updateWaiting(boolean withoutContainer) {
    long now = nanoClock.getAsLong();
    waitingSince = waiting ? waitingSince : now;
    waiting = withoutContainer;
    if (waiting && now - waitingSince >= MAX_WAIT_FOR_OTHERS.toNanos()) {
      excludedUntil.clear();
    }
  }

  boolean allLackService() {
    return withoutService.size() >= usableNodes();
  }

  /**
   * Avoids a node for twice as long as the last time. Returns false if it is avoided already, as
   * when several containers of one allocation all fail.
   */
  boolean failedToStart(NodeId node) {
    if (all().contains(node)) {
      return false;
    }
    Pause last = paused.get(node);
    int number = last == null ? 0 : Math.min(MAX_DOUBLINGS, last.number() + 1);
    paused.put(node, new Pause(number, nanoClock.getAsLong() + (FIRST_PAUSE.toNanos() << number)));
    return true;
  }

  void started(NodeId node) {
    paused.remove(node);
  }

  /** Lifts all pauses and exclusions if no node is left to try. */
  void resumeIfNoneIsLeft() {
    if (all().size() >= usableNodes()) {
      paused.clear();
      excludedUntil.clear();
    }
  }

  Set<NodeId> all() {
    Set<NodeId> all = new HashSet<>(withoutService);
    long now = nanoClock.getAsLong();
    excludedUntil.values().removeIf(end -> end - now <= 0);
    all.addAll(excludedUntil.keySet());
    paused.keySet().stream()
        .filter(node -> requireNonNull(paused.get(node)).end() - now > 0)
        .forEach(all::add);
    return all;
  }

  /** Returns each node as host and as host:port, since the scheduler may be set to use either. */
  Set<String> schedulerNames() {
    return all().stream()
        .flatMap(node -> Stream.of(node.getHost(), node.toString()))
        .collect(toSet());
  }
}
