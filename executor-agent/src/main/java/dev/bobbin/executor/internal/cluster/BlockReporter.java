package dev.bobbin.executor.internal.cluster;

import static java.util.stream.Collectors.toMap;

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

  /** No node means this container's memory. */
  private record Copy(BlockId block, @Nullable NodeId node) {}

  private final Function<Heartbeat, HeartbeatAck> master;
  private final Counters counters;
  private final Set<BlockId> claims = ConcurrentHashMap.newKeySet();
  private final AtomicLong epoch = new AtomicLong();

  /**
   * Held across the call, so that heartbeats cannot overtake each other. Taken before {@code this}.
   */
  private final Object sending = new Object();

  private long sequence;
  private final Map<Integer, DatasetUse> unsentUses = new HashMap<>();
  private final Map<Copy, BlockChange> pending = new LinkedHashMap<>();

  public BlockReporter(Function<Heartbeat, HeartbeatAck> master, Counters counters) {
    this.master = master;
    this.counters = counters;
  }

  public void inMemory(BlockId block, long size) {
    note(new Copy(block, null), true, size);
  }

  public void notInMemory(BlockId block) {
    note(new Copy(block, null), false, 0);
  }

  public void onDisk(BlockId block, NodeId node, long size) {
    note(new Copy(block, node), true, size);
  }

  public void notOnDisk(BlockId block, NodeId node) {
    note(new Copy(block, node), false, 0);
  }

  /**
   * Keeps up a claim to compute a block. Call {@link #flush} before asking for it, so that no older
   * heartbeat ends it.
   */
  public void claim(BlockId block) {
    claims.add(block);
  }

  /** The master hears of this with the next heartbeat. */
  public void unclaim(BlockId block) {
    claims.remove(block);
  }

  /** Returns the latest epoch of map output locations that this container has heard of. */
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

  /** As {@link #flush}, but always calls, which also brings the counters up to date. */
  public void heartbeat() {
    synchronized (sending) {
      Map<Copy, BlockChange> changes;
      do {
        // Listed first, so that a claim never ends before its block is reported.
        List<String> claimed = claims.stream().map(BlockId::name).toList();
        changes = oldest();
        unsentUses.putAll(counters.takeChanged());
        sawEpoch(
            master
                .apply(
                    Heartbeat.newBuilder()
                        .setSequence(++sequence)
                        .addAllChanges(changes.values())
                        .addAllClaims(claimed)
                        .putAllCounters(counters.byKey())
                        .putAllDatasets(unsentUses)
                        .build())
                .getEpoch());
        acknowledge(changes);
        unsentUses.clear();
      } while (changes.size() == MAX_CHANGES_PER_HEARTBEAT);
    }
  }

  private synchronized void note(Copy copy, boolean present, long size) {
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

  /** A change that a newer one has replaced meanwhile stays. */
  private synchronized void acknowledge(Map<Copy, BlockChange> sent) {
    sent.forEach(pending::remove);
  }
}
