package dev.bobbin.executor.internal.cluster;

import static java.util.stream.Collectors.toMap;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.BlockChange;
import dev.bobbin.protocol.internal.wire.DatasetUse;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.internal.wire.HeartbeatAck;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Tells the master which blocks this container gained and lost. Changes wait for the next
 * heartbeat, where only the latest about each copy counts, so the backlog is bounded by the blocks.
 */
public final class BlockReporter {
  private static final int MAX_CHANGES_PER_HEARTBEAT = 50_000;

  /** A copy on a node's disk or, if the node is null, in this container's memory. */
  private record Copy(BlockId block, @Nullable NodeId node) {}

  private final Function<Heartbeat, HeartbeatAck> master;
  private final Counters counters;
  private final Set<BlockId> claims = ConcurrentHashMap.newKeySet();
  private final AtomicLong epoch = new AtomicLong();

  /** Held across a heartbeat, so that none overtakes another. It is taken before {@code this}. */
  private final Object sending = new Object();

  @GuardedBy("sending")
  private long sequence;

  @GuardedBy("sending")
  private final Map<Integer, DatasetUse> unsentUses = new HashMap<>();

  @GuardedBy("this")
  private final Map<Copy, BlockChange> pending = new LinkedHashMap<>();

  public BlockReporter(Function<Heartbeat, HeartbeatAck> master, Counters counters) {
    this.master = master;
    this.counters = counters;
  }

  public void inMemory(BlockId block, long size) {
    enqueue(new Copy(block, null), true, size);
  }

  public void notInMemory(BlockId block) {
    enqueue(new Copy(block, null), false, 0);
  }

  public void onDisk(BlockId block, NodeId node, long size) {
    enqueue(new Copy(block, node), true, size);
  }

  public void notOnDisk(BlockId block, NodeId node) {
    enqueue(new Copy(block, node), false, 0);
  }

  /**
   * Lists a claim to compute a block in every heartbeat from now on. Call {@link #flush} before
   * asking the master for the claim, so that no older heartbeat ends it.
   */
  public void claim(BlockId block) {
    claims.add(block);
  }

  /** Ends a claim. The master learns of it from the next heartbeat. */
  public void unclaim(BlockId block) {
    claims.remove(block);
  }

  /** Returns the latest epoch of map output locations that this container has seen. */
  public long epoch() {
    return epoch.get();
  }

  public void sawEpoch(long seen) {
    epoch.accumulateAndGet(seen, Math::max);
  }

  /** Returns once the master knows of all changes so far. It calls only if there are any. */
  public void flush() {
    synchronized (sending) {
      if (!oldest().isEmpty()) {
        heartbeat();
      }
    }
  }

  /** As {@link #flush}, but only if the master has yet to hear of this block in memory. */
  public void flushIfUnreported(BlockId block) {
    if (isPending(new Copy(block, null))) {
      flush();
    }
  }

  private synchronized boolean isPending(Copy copy) {
    return pending.containsKey(copy);
  }

  /** As {@link #flush}, but always calls, which also brings the counters up to date. */
  public void heartbeat() {
    synchronized (sending) {
      Map<Copy, BlockChange> changes;
      do {
        // Read the claims before the changes, so that no claim ends before its block is reported.
        List<String> claimed = claims.stream().map(BlockId::name).toList();
        changes = oldest();
        unsentUses.putAll(counters.takeChanged());
        Heartbeat heartbeat =
            Heartbeat.newBuilder()
                .setSequence(++sequence)
                .addAllChanges(changes.values())
                .addAllClaims(claimed)
                .putAllCounters(counters.byKey())
                .putAllDatasets(unsentUses)
                .build();
        sawEpoch(master.apply(heartbeat).getEpoch());
        acknowledge(changes);
        unsentUses.clear();
      } while (changes.size() == MAX_CHANGES_PER_HEARTBEAT);
    }
  }

  private synchronized void enqueue(Copy copy, boolean present, long size) {
    BlockChange.Builder change =
        BlockChange.newBuilder().setBlock(copy.block().name()).setPresent(present).setSize(size);
    if (copy.node() != null) {
      change.setNode(copy.node().toWire());
    }
    pending.put(copy, change.build());
  }

  private synchronized Map<Copy, BlockChange> oldest() {
    return pending.entrySet().stream()
        .limit(MAX_CHANGES_PER_HEARTBEAT)
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Drops the changes that were sent, but keeps any newer change to the same copy. */
  private synchronized void acknowledge(Map<Copy, BlockChange> sent) {
    sent.forEach(pending::remove);
  }
}
