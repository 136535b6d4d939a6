package dev.bobbin.master.internal.page;

import dev.bobbin.block.BlockId;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.protocol.internal.Location;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where some of a dataset's blocks are, in order of partition. Its components are fields of the
 * API.
 */
record BlockList(int total, int offset, List<Block> blocks) {
  static final int MAX_BLOCKS = 1000;

  record Block(int partition, List<Copy> copies) {}

  /** No container means the node's disk. */
  record Copy(String node, @Nullable String container, long bytes) {}

  static BlockList of(MasterState state, int dataset, int offset, int limit) {
    int[] partitions = state.count(view -> view.partitionsOf(dataset));
    Arrays.sort(partitions);
    return new BlockList(
        partitions.length,
        offset,
        Arrays.stream(partitions)
            .skip(offset)
            .limit(limit)
            .mapToObj(partition -> blockOf(state, dataset, partition))
            .toList());
  }

  private static Block blockOf(MasterState state, int dataset, int partition) {
    List<Copy> copies = new ArrayList<>();
    state
        .count(view -> view.copiesOf(new BlockId.Partition(dataset, partition)))
        .forEach(
            (place, bytes) ->
                copies.add(
                    new Copy(
                        place.node().toString(),
                        place instanceof Location.Memory memory
                            ? memory.executor().container()
                            : null,
                        bytes)));
    return new Block(partition, copies);
  }
}
