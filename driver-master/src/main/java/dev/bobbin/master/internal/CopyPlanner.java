package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * Decides what is copied from node to node, and where to: the replicas that maps wait for, and the
 * {@link Shortfalls}. A node or a block that fails is left alone for a while, and then tried again.
 */
final class CopyPlanner implements Transfers.Outcomes {
  /** Fills the threads that a node gives one application, with one more waiting for them. */
  private static final int TRANSFERS_PER_SOURCE = 4;

  private static final Duration SCAN_INTERVAL = Duration.ofMillis(500);
  private static final Duration SHORT_PAUSE = Duration.ofMillis(500);
  private static final Duration LONG_PAUSE = Duration.ofSeconds(5);

  /** How long a map waits for a copy to get going, before it counts with one. */
  private static final Duration REPLICA_TIMEOUT = Duration.ofSeconds(90);

  /** The master's tables. */
  interface Tables {
    /** Gives a published copy its location, or returns false if it is of an earlier generation. */
    boolean add(Need need, NodeId node);

    /** Drops the source's location, if that is still of the need's generation. */
    void drop(Need need);
  }

  private record Pause(long until, String reason) {}

  private record Replica(Need need, CompletableFuture<Optional<NodeId>> result, long deadline) {}

  final Transfers transfers;
  private final Tables tables;
  private final Shortfalls shortfalls;
  private final Nodes nodes;
  private final ReplicaTargets targets;
  private final LongSupplier nanoClock;
  private final Map<NodeId, Pause> pausedSources = new HashMap<>();

  /** The nodes that refuse to send, as those of an earlier release do. No map waits for them. */
  private final Map<NodeId, Pause> refusingSources = new HashMap<>();

  private final Map<NodeId, Pause> pausedTargets = new HashMap<>();
  private final Map<BlockId, Pause> pausedBlocks = new HashMap<>();
  private final Set<BlockGroup> beingRemoved = new HashSet<>();
  private final List<Replica> waiting = new ArrayList<>();
  private final IdentityHashMap<Need, Replica> started = new IdentityHashMap<>();
  private long nextScan;

  CopyPlanner(
      Tables tables, Shortfalls shortfalls, ReplicaTargets targets, LongSupplier nanoClock) {
    this.tables = tables;
    this.shortfalls = shortfalls;
    this.targets = targets;
    this.nanoClock = nanoClock;
    nodes = shortfalls.nodes();
    transfers = new Transfers(this, nanoClock);
    nextScan = nanoClock.getAsLong();
  }

  /** Copies an output that has yet to be committed. The result is empty if no node takes it. */
  CompletableFuture<Optional<NodeId>> replicate(Need output) {
    long deadline = nanoClock.getAsLong() + REPLICA_TIMEOUT.toNanos();
    Replica replica = new Replica(output, new CompletableFuture<>(), deadline);
    waiting.add(replica);
    return replica.result();
  }

  /** Has the next call look for shortfalls, without waiting for the interval. */
  void scanSoon() {
    nextScan = nanoClock.getAsLong();
  }

  List<CopyCall> takeCalls() {
    long now = nanoClock.getAsLong();
    for (Map<?, Pause> pauses :
        List.of(pausedSources, refusingSources, pausedTargets, pausedBlocks)) {
      pauses.values().removeIf(pause -> now - pause.until() >= 0);
    }
    waiting.removeIf(replica -> startOrGiveUp(replica, now));
    if (now - nextScan >= 0) {
      nextScan = now + SCAN_INTERVAL.toNanos();
      startShortfalls();
    }
    return transfers.takeCalls();
  }

  /** Returns false if the replica has to wait. */
  private boolean startOrGiveUp(Replica replica, long now) {
    Need need = replica.need();
    boolean possible =
        !replica.result().isDone()
            && now - replica.deadline() < 0
            && !beingRemoved.contains(need.group())
            && !nodes.isLost(need.source())
            && !refusingSources.containsKey(need.source())
            && !pausedBlocks.containsKey(need.block());
    if (possible
        && (pausedSources.containsKey(need.source()) || transfers.isUnderWay(need.block()))) {
      return false;
    }
    Optional<NodeId> target = possible ? targetFor(need.holders()) : Optional.empty();
    if (target.isPresent()) {
      started.put(need, replica);
      transfers.start(List.of(need), target.get());
    } else {
      replica.result().complete(Optional.empty());
    }
    return true;
  }

  private void startShortfalls() {
    if (nodes.live().stream().noneMatch(this::takesCopies)) {
      return;
    }
    Map<List<NodeId>, Boolean> hasTarget = new HashMap<>();
    Batches batches = new Batches(source -> TRANSFERS_PER_SOURCE - transfers.countFrom(source));
    shortfalls
        .onDisks()
        .filter(this::mayStart)
        .filter(need -> hasTarget.computeIfAbsent(need.holders(), this::hasTargetFor))
        .forEachOrdered(batches::offer);
    for (List<Need> batch : batches.all) {
      targetFor(batch.get(0).holders()).ifPresent(target -> transfers.start(batch, target));
    }
  }

  private boolean mayStart(Need need) {
    return !transfers.isUnderWay(need.block())
        && !pausedBlocks.containsKey(need.block())
        && !pausedSources.containsKey(need.source())
        && !refusingSources.containsKey(need.source())
        && !beingRemoved.contains(need.group());
  }

  private boolean takesCopies(NodeId node) {
    return nodes.acceptsReplicas(node) && !pausedTargets.containsKey(node);
  }

  private boolean hasTargetFor(List<NodeId> holders) {
    return nodes.live().stream().anyMatch(node -> takesCopies(node) && !holders.contains(node));
  }

  private Optional<NodeId> targetFor(List<NodeId> holders) {
    return targets
        .choose(
            holders.get(0), List.of(), true, node -> takesCopies(node) && !holders.contains(node))
        .stream()
        .map(Location::node)
        .findFirst();
  }

  /** Returns why a draining node's blocks do not move at the moment, or an empty text. */
  String obstacleOn(NodeId node) {
    Pause source = refusingSources.getOrDefault(node, pausedSources.get(node));
    if (source != null) {
      return "This node cannot send: " + source.reason();
    } else if (!hasTargetFor(List.of(node))) {
      return pausedTargets.values().stream()
          .map(pause -> "No other node takes its data: " + pause.reason())
          .findFirst()
          .orElse("It has run on no other node that stays, and needs a container on one.");
    }
    return "";
  }

  void beginRemoval(BlockGroup group) {
    beingRemoved.add(group);
    transfers.cancel(group);
    waiting.removeIf(replica -> replica.need().group().equals(group) && giveUp(replica));
  }

  void endRemoval(BlockGroup group) {
    beginRemoval(group);
    beingRemoved.remove(group);
  }

  private static boolean giveUp(Replica replica) {
    replica.result().complete(Optional.empty());
    return true;
  }

  @Override
  public boolean published(Need need, NodeId target) {
    Replica replica = started.remove(need);
    if (replica != null) {
      return replica.result().complete(Optional.of(target));
    }
    scanSoon();
    return tables.add(need, target);
  }

  @Override
  public void abandoned(Need need) {
    Optional.ofNullable(started.remove(need)).ifPresent(waiting::add);
  }

  @Override
  public void originalFailed(Need need, boolean lost, String reason) {
    if (lost && !started.containsKey(need)) {
      tables.drop(need);
    } else {
      pausedBlocks.put(need.block(), pause(LONG_PAUSE, reason));
    }
    scanSoon();
  }

  @Override
  public void sourceFailed(NodeId source, boolean lasting, String reason) {
    (lasting ? refusingSources : pausedSources)
        .put(source, pause(lasting ? LONG_PAUSE : SHORT_PAUSE, reason));
  }

  @Override
  public void targetFailed(NodeId target, String reason) {
    pausedTargets.put(target, pause(LONG_PAUSE, reason));
    scanSoon();
  }

  private Pause pause(Duration time, String reason) {
    return new Pause(nanoClock.getAsLong() + time.toNanos(), reason);
  }
}
