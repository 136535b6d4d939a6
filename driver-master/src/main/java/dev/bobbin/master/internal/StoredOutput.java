package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.MapOutput;
import java.util.List;

/** A map's output, and the node that has it. */
public record StoredOutput(NodeId node, BlockId.ShuffleData block) {
  /** Returns the copies of an output that was written on a node: that one, and its replica. */
  public static List<StoredOutput> copiesOf(NodeId node, MapOutput output) {
    BlockId.ShuffleData block =
        new BlockId.ShuffleData(output.getShuffle(), output.getMap(), output.getAttempt());
    StoredOutput own = new StoredOutput(node, block);
    return output.hasReplica()
        ? List.of(own, new StoredOutput(NodeId.of(output.getReplica()), block))
        : List.of(own);
  }
}
