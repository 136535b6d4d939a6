package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Finds in the master's tables what has too few copies on the nodes that stay. Nothing is queued,
 * so whatever reaches a draining node, by whichever way, is found the next time.
 */
record Shortfalls(
    ExecutorRegistry executors, Nodes nodes, BlockTable blocks, Map<Integer, MapOutputs> shuffles) {
  private static final int MOVE_BLOCKS = 64;
  private static final long MOVE_BYTES = 64 << 20;

  /** Returns what a node's service has to copy. It is quick if there is nothing. */
  Stream<Need> onDisks() {
    Stream<Need> outputs = shuffles.values().stream().flatMap(this::needsOf);
    return Stream.concat(outputs, nodes.draining().stream().flatMap(this::blocksOnlyOn));
  }

  private Stream<Need> needsOf(MapOutputs outputs) {
    int wanted = outputs.isReplicated() ? 2 : 1;
    return outputs
        .mapsOn(disks -> staying(disks) < wanted || isAtRisk(disks))
        .mapToObj(outputs::needOf);
  }

  /** Leaves out the blocks that are in memory too, since those move to another's memory. */
  private Stream<Need> blocksOnlyOn(NodeId node) {
    return blocks.sizesAt(new Location.Disk(node)).entrySet().stream()
        .filter(block -> isLeaving(block.getKey()) && !isInMemory(block.getKey()))
        .map(block -> new Need(block.getKey(), List.of(node), block.getValue(), 0, 0));
  }

  /** Returns the sizes of the blocks in a member's memory that would be lost with its node. */
  Stream<Map.Entry<BlockId, Long>> inMemoryOf(Member member) {
    return !nodes.isDraining(member.node())
        ? Stream.empty()
        : blocks.sizesAt(member.memory()).entrySet().stream()
            // A broadcast's value is decoded again from its pieces.
            .filter(block -> !(block.getKey() instanceof BlockId.BroadcastValue))
            .filter(block -> isLeaving(block.getKey()));
  }

  /** Returns the next few of those. Removals wait while they move, so they are few. */
  List<BlockId> nextInMemoryOf(Member member) {
    List<BlockId> next = new ArrayList<>();
    long bytes = 0;
    for (Map.Entry<BlockId, Long> block : inMemoryOf(member).limit(MOVE_BLOCKS).toList()) {
      if (bytes < MOVE_BYTES) {
        next.add(block.getKey());
        bytes += block.getValue();
      }
    }
    return next;
  }

  /** Returns the number and the sizes of all that would be lost with a draining node. */
  LongSummaryStatistics leftOn(NodeId node) {
    Location.Disk disk = new Location.Disk(node);
    LongStream outputs =
        shuffles.values().stream()
            .flatMap(
                shuffle ->
                    shuffle
                        .mapsOn(disks -> disks.contains(disk) && isAtRisk(disks))
                        .mapToObj(shuffle::needOf))
            .mapToLong(Need::size);
    LongStream onDisk =
        blocks.sizesAt(disk).entrySet().stream()
            .filter(block -> isLeaving(block.getKey()))
            .mapToLong(Map.Entry::getValue);
    LongStream inMemory =
        executors.members().stream()
            .filter(member -> member.node().equals(node))
            .flatMap(this::inMemoryOf)
            .filter(block -> !blocks.sizesAt(disk).containsKey(block.getKey()))
            .mapToLong(Map.Entry::getValue);
    return LongStream.concat(outputs, LongStream.concat(onDisk, inMemory)).summaryStatistics();
  }

  private boolean isLeaving(BlockId block) {
    return isAtRisk(blocks.locationsOf(block));
  }

  /** A silent node may be restarting, but is not trusted with the last copy of what leaves. */
  private boolean isAtRisk(List<? extends Location> copies) {
    return copies.stream().anyMatch(copy -> nodes.isDraining(copy.node()))
        && copies.stream()
            .allMatch(copy -> nodes.isDraining(copy.node()) || nodes.isSilent(copy.node()));
  }

  private boolean isInMemory(BlockId block) {
    return blocks.locationsOf(block).stream()
        .anyMatch(copy -> copy instanceof Location.Memory && nodes.isDraining(copy.node()));
  }

  private long staying(List<? extends Location> copies) {
    return copies.stream().filter(copy -> !nodes.isDraining(copy.node())).count();
  }
}
