package dev.bobbin.master.internal;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.DatasetUse;
import dev.bobbin.protocol.internal.wire.ExecutorUsage;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.MemoryUse;
import dev.bobbin.protocol.internal.wire.NodeUsage;
import dev.bobbin.protocol.internal.wire.Usage;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;

/** Read-only totals over the master's tables. Use it only under the lock of the MasterState. */
public final class UsageView {
  /**
   * The stored size of one group.
   *
   * @param blocks each counted once, however many copies it has; for a shuffle, its map outputs
   * @param containers how many have some of it in memory
   * @param nodes how many have some of it on disk
   */
  public record Holding(int blocks, long memoryBytes, long diskBytes, int containers, int nodes) {}

  /** A member and its use of memory. */
  public record Resident(
      Member member, MemoryUse memory, int blocks, long cacheBytes, long broadcastBytes) {}

  private final ExecutorRegistry executors;
  private final Nodes nodes;
  private final BlockTable blocks;
  private final Map<Integer, MapOutputs> shuffles;
  private final DatasetUses uses;

  UsageView(
      ExecutorRegistry executors,
      Nodes nodes,
      BlockTable blocks,
      Map<Integer, MapOutputs> shuffles,
      DatasetUses uses) {
    this.executors = executors;
    this.nodes = nodes;
    this.blocks = blocks;
    this.shuffles = shuffles;
    this.uses = uses;
  }

  Usage usage() {
    Usage.Builder usage = Usage.newBuilder();
    for (Resident resident : residents()) {
      usage.addExecutors(
          ExecutorUsage.newBuilder()
              .setContainer(resident.member().id().container())
              .setNode(resident.member().node().toWire())
              .setBlocks(resident.blocks())
              .setBytes(resident.cacheBytes() + resident.broadcastBytes()));
    }
    for (Map.Entry<NodeId, LongSummaryStatistics> disk : onDisks().entrySet()) {
      NodeUsage.Builder node = NodeUsage.newBuilder().setNode(disk.getKey().toWire());
      usage.addNodes(node.setBlocks(disk.getValue().getCount()).setBytes(disk.getValue().getSum()));
    }
    return usage.build();
  }

  public List<Resident> residents() {
    return executors.members().stream().map(this::residentOf).toList();
  }

  private Resident residentOf(Member member) {
    Map<BlockId, Long> sizes = blocks.sizesAt(member.memory());
    long[] bytes = new long[2];
    sizes.forEach((block, size) -> bytes[block instanceof BlockId.Partition ? 0 : 1] += size);
    return new Resident(member, executors.memoryOf(member), sizes.size(), bytes[0], bytes[1]);
  }

  /** Returns the sizes of the blocks and map outputs of each node that is not lost. */
  public Map<NodeId, LongSummaryStatistics> onDisks() {
    Map<NodeId, LongSummaryStatistics> onDisks = new LinkedHashMap<>();
    for (NodeId node : nodes.live()) {
      Collection<Long> sizes = blocks.sizesAt(new Location.Disk(node)).values();
      onDisks.put(node, sizes.stream().mapToLong(Long::longValue).summaryStatistics());
    }
    for (MapOutputs outputs : shuffles.values()) {
      outputs.forEachCopy((node, size) -> requireNonNull(onDisks.get(node)).accept(size));
    }
    return onDisks;
  }

  public List<NodeId> lostNodes() {
    return nodes.lost();
  }

  /** Returns the groups of a kind that exist or have been asked for, and are not removed. */
  public SortedSet<Integer> ids(GroupKind kind) {
    SortedSet<Integer> ids = new TreeSet<>();
    blocks.groups().stream()
        .filter(group -> group.kind() == kind)
        .forEach(group -> ids.add(group.id()));
    if (kind == GroupKind.DATASET) {
      ids.addAll(uses.datasets());
    } else if (kind == GroupKind.SHUFFLE) {
      ids.addAll(shuffles.keySet());
    }
    return ids;
  }

  public Holding holdingOf(BlockGroup group) {
    LongSummaryStatistics memory = new LongSummaryStatistics();
    LongSummaryStatistics disks = new LongSummaryStatistics();
    for (Map.Entry<Location, BlockTable.Share> share : blocks.sharesOf(group).entrySet()) {
      (share.getKey() instanceof Location.Memory ? memory : disks).accept(share.getValue().bytes());
    }
    int count = blocks.countOf(group);
    MapOutputs outputs = shuffles.get(group.id());
    if (group.kind() == GroupKind.SHUFFLE && outputs != null) {
      Map<NodeId, Long> byNode = new HashMap<>();
      outputs.forEachCopy((node, size) -> byNode.merge(node, size, Long::sum));
      byNode.values().forEach(disks::accept);
      count = outputs.committed();
    } else if (group.kind() == GroupKind.BROADCAST
        && !blocks.locationsOf(new BlockId.BroadcastValue(group.id())).isEmpty()) {
      count--;
    }
    return new Holding(
        count, memory.getSum(), disks.getSum(), (int) memory.getCount(), (int) disks.getCount());
  }

  /** Returns the shuffles that have at least one map, and whose maps have all committed. */
  public List<Integer> completeShuffles() {
    return shuffles.keySet().stream()
        .filter(id -> requireNonNull(shuffles.get(id)).isComplete())
        .toList();
  }

  /** Returns the partitions of a dataset that are stored anywhere, in no order. */
  public int[] partitionsOf(int dataset) {
    return blocks.blocksOf(BlockGroup.dataset(dataset)).stream()
        .mapToInt(block -> ((BlockId.Partition) block).partition())
        .toArray();
  }

  /** Returns the size of each copy of a block. */
  public Map<Location, Long> copiesOf(BlockId block) {
    Map<Location, Long> copies = new LinkedHashMap<>();
    for (Location location : blocks.locationsOf(block)) {
      copies.put(location, blocks.sizesAt(location).get(block));
    }
    return copies;
  }

  public DatasetUse useOf(int dataset) {
    return uses.total(dataset);
  }

  /** Returns a shuffle's number of maps, or zero if it is not registered. */
  public int maps(int shuffle) {
    MapOutputs outputs = shuffles.get(shuffle);
    return outputs == null ? 0 : outputs.maps();
  }

  /** Returns a shuffle's number of partitions, or zero until a map has committed. */
  public int partitions(int shuffle) {
    MapOutputs outputs = shuffles.get(shuffle);
    return outputs == null ? 0 : outputs.partitions();
  }
}
