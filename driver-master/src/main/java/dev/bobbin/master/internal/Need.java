package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import java.util.List;

/**
 * A block or a map output on disk that needs one more copy.
 *
 * @param holders the nodes that have it, the best source first
 * @param partitions zero unless it is a map output
 * @param generation that of a map output's shuffle, which the copy is valid for
 */
record Need(BlockId block, List<NodeId> holders, long size, int partitions, long generation) {
  NodeId source() {
    return holders.get(0);
  }

  BlockGroup group() {
    return BlockTable.groupOf(block);
  }
}
