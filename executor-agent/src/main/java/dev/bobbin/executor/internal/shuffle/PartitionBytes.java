package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.MeasureShuffle;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.PartitionSizes;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.storage.Shuffle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.function.Supplier;

/**
 * Asks the nodes, whose indexes are the only record of it, how many bytes each partition of a
 * shuffle holds.
 */
public final class PartitionBytes {
  /** Each answer has a number for every partition, so few are awaited at once. */
  private static final int MAX_OPEN_CALLS = 4;

  private record Call(NodeOutputs node, Supplier<Response> answer) {}

  private final ShuffleContext context;
  private final Shuffle<?, ?> shuffle;
  private final Queue<Call> open = new ArrayDeque<>();
  private final long[] totals;

  private PartitionBytes(ShuffleContext context, Shuffle<?, ?> shuffle) {
    this.context = context;
    this.shuffle = shuffle;
    totals = new long[shuffle.partitions()];
  }

  public static long[] of(ShuffleContext context, Shuffle<?, ?> shuffle) {
    return new PartitionBytes(context, shuffle).measure();
  }

  private long[] measure() {
    context.locations().of(shuffle.id()).getNodesList().forEach(this::ask);
    while (!open.isEmpty()) {
      add(open.remove());
    }
    return totals;
  }

  private void ask(NodeOutputs node) {
    for (MeasureShuffle request : requests(shuffle.id(), shuffle.partitions(), node)) {
      if (open.size() == MAX_OPEN_CALLS) {
        add(open.remove());
      }
      open.add(
          new Call(
              node,
              context
                  .nodes()
                  .start(
                      NodeId.of(node.getNode()), Request.newBuilder().setMeasureShuffle(request))));
    }
  }

  /** Returns the requests that measure what one node has. */
  public static List<MeasureShuffle> requests(int shuffle, int partitions, NodeOutputs node) {
    List<MeasureShuffle> requests = new ArrayList<>();
    int batch = ProtocolLimits.mapsPerMeasurement(partitions);
    for (int from = 0; from < node.getMapsCount(); from += batch) {
      int to = Math.min(from + batch, node.getMapsCount());
      requests.add(
          MeasureShuffle.newBuilder()
              .setShuffle(shuffle)
              .setPartitions(partitions)
              .addAllMaps(node.getMapsList().subList(from, to))
              .addAllAttempts(node.getAttemptsList().subList(from, to))
              .build());
    }
    return requests;
  }

  private void add(Call call) {
    NodeId node = NodeId.of(call.node().getNode());
    try {
      PartitionSizes sizes = call.answer().get().getPartitionSizes();
      Arrays.setAll(totals, partition -> totals[partition] + sizes.getBytes(partition));
    } catch (StatusException e) {
      if (!context.nodes().countsAsLoss(node.address(), e, true)) {
        throw e;
      }
      new LostOutputs(context, shuffle, call.node()).withdrawAfter(e, null);
      throw Losses.of(
          BlockGroup.shuffle(shuffle.id()),
          "Cannot measure shuffle " + shuffle.id() + " on " + node + ": " + e.getMessage(),
          e);
    }
  }
}
