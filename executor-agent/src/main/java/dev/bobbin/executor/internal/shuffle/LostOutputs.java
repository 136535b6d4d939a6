package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.CheckOutputs;
import dev.bobbin.protocol.internal.wire.MissingOutputs;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.storage.Shuffle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds all the map outputs on a node that a failure has lost, and withdraws them at the master, so
 * that one recovery covers them all.
 */
record LostOutputs(ShuffleContext context, Shuffle<?, ?> shuffle, NodeOutputs onNode) {
  /** Withdraws and deletes one output, for damage that is known to be within it. */
  void withdraw(BlockId.ShuffleData damaged) {
    context.counters().add(Counter.DAMAGED_ON_DISK, 1);
    withdraw(outputsOf(damaged));
    context.nodes().discard(node(), List.of(damaged));
  }

  /**
   * Withdraws what the node says it lacks, since a failed disk loses many outputs but not all.
   *
   * @param failure one that counts as a loss
   * @param suspect the output to withdraw if the node finds no fault; if null, all are withdrawn
   */
  void withdrawAfter(StatusException failure, BlockId.@Nullable ShuffleData suspect) {
    NodeOutputs lost = onNode;
    FailureKind kind = FailureKind.of(failure);
    if (kind != FailureKind.UNREACHABLE) {
      context.counters().add(Counter.DAMAGED_ON_DISK, kind == FailureKind.DAMAGED ? 1 : 0);
      NodeOutputs missing = askWhatIsMissing(kind == FailureKind.UNREADABLE);
      lost = missing.getMapsCount() > 0 ? missing : suspect == null ? onNode : outputsOf(suspect);
    }
    withdraw(lost);
  }

  /** Returns the outputs that the node lacks and, after a lasting I/O error, cannot read. */
  private NodeOutputs askWhatIsMissing(boolean withUnreadable) {
    NodeOutputs.Builder missing = NodeOutputs.newBuilder().setNode(onNode.getNode());
    try {
      for (int from = 0; from < onNode.getMapsCount(); from += ProtocolLimits.MAX_MAPS_PER_CHECK) {
        int to = Math.min(from + ProtocolLimits.MAX_MAPS_PER_CHECK, onNode.getMapsCount());
        CheckOutputs.Builder check =
            CheckOutputs.newBuilder()
                .setShuffle(shuffle.id())
                .setPartitions(shuffle.partitions())
                .addAllMaps(onNode.getMapsList().subList(from, to))
                .addAllAttempts(onNode.getAttemptsList().subList(from, to));
        Request.Builder request = Request.newBuilder().setCheckOutputs(check);
        MissingOutputs found = context.nodes().call(node(), request).getMissingOutputs();
        missing.addAllMaps(found.getMapsList()).addAllAttempts(found.getAttemptsList());
        if (withUnreadable) {
          missing.addAllMaps(found.getUnreadableMapsList());
          missing.addAllAttempts(found.getUnreadableAttemptsList());
        }
      }
      return missing.build();
    } catch (StatusException e) {
      if (!context.nodes().countsAsLoss(node().address(), e, true)) {
        throw e;
      }
      return onNode;
    }
  }

  private NodeOutputs outputsOf(BlockId.ShuffleData output) {
    return NodeOutputs.newBuilder()
        .setNode(onNode.getNode())
        .addMaps(output.map())
        .addAttempts(output.attempt())
        .build();
  }

  private void withdraw(NodeOutputs outputs) {
    context.locations().withdraw(shuffle.id(), outputs);
  }

  private NodeId node() {
    return NodeId.of(onNode.getNode());
  }
}
