package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.Node;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.FallbackStorage;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.Seq;

/** Divides a task's blocks into ranges to read from its own disks, and a queue for each node. */
final class FetchPlan {
  /** For a larger local block, opening its file costs less than a copy through the service. */
  private static final long MAX_SERVED_LOCAL_BYTES = 64 << 10;

  /** With more partitions in a batch, a read of each map's own file is long enough. */
  private static final int MAX_PARTITIONS_FROM_MERGED = 32;

  /** The order of blocks in a node's merged files, so that neighbours are read together. */
  private static final Comparator<Range> MERGED_ORDER =
      (a, b) -> a.start() == b.start() ? Long.compare(a.map(), b.map()) : a.start() - b.start();

  final List<NodeQueue> nodes = new ArrayList<>();
  final Queue<Range> local = new ArrayDeque<>();
  final LocalFiles files;

  /** Whether decommissioning has moved a block to a file system that only Spark's reader reads. */
  final boolean needsFallbackStorage;

  private int size;

  FetchPlan(
      ReadContext read,
      FetchClient client,
      Outages outages,
      Iterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> outputs) {
    files = new LocalFiles(read);
    Map<Node, List<Range>> byNode = new HashMap<>();
    boolean fallback = false;
    while (outputs.hasNext()) {
      Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>> output = outputs.next();
      BlockManagerId listed = output._1();
      BlockManagerId writer =
          read.copies().placesOf(listed).stream()
              .filter(place -> !outages.isFailing(Node.of(place)))
              .findFirst()
              .orElse(listed);
      fallback |= writer.equals(FallbackStorage.FALLBACK_BLOCK_MANAGER_ID());
      List<Range> ranges = byNode.computeIfAbsent(Node.of(writer), node -> new ArrayList<>());
      for (var blocks = output._2().iterator(); blocks.hasNext(); ) {
        Tuple3<BlockId, Object, Object> block = blocks.next();
        ShuffleBlockId id = (ShuffleBlockId) block._1();
        int start = id.reduceId();
        ranges.add(
            new Range(
                writer,
                listed,
                id.mapId(),
                (Integer) block._3(),
                start,
                start + 1,
                (Long) block._2()));
      }
    }
    needsFallbackStorage = fallback;
    byNode.forEach((node, blocks) -> add(read, client, node, blocks));
    // Shuffle the nodes, or all tasks would ask the same node first.
    Collections.shuffle(nodes);
  }

  private void add(ReadContext read, FetchClient client, Node node, List<Range> blocks) {
    if (blocks.isEmpty()) {
      return;
    }
    List<Range> ranges = read.batched() ? joined(blocks) : blocks;
    // A merged file lies by partition, so it serves a batch as single blocks.
    boolean takesBundles = client.takesBundles(read, node);
    if (takesBundles
        && client.hasMerged(node, read.shuffle())
        && blocks.size() <= (long) MAX_PARTITIONS_FROM_MERGED * ranges.size()) {
      ranges = blocks;
    }
    size += ranges.size();
    NodeQueue queue = new NodeQueue(read, node, takesBundles);
    if (queue.takesBundles()) {
      ranges.sort(MERGED_ORDER);
    }
    queue.addAll(ranges);
    if (!takesBundles) {
      queue.groupByWriter();
    }
    queue.moveLocal(
        files,
        local,
        range ->
            !queue.takesBundles()
                || range.estimate() > MAX_SERVED_LOCAL_BYTES
                // A driver that runs tasks has not registered its files with the node.
                || range.writer().isDriver());
    if (!queue.isEmpty()) {
      nodes.add(queue);
    }
  }

  /** Joins each map's blocks, which the driver lists together and in order. */
  private static List<Range> joined(List<Range> blocks) {
    List<Range> ranges = new ArrayList<>();
    for (int end = 0; end < blocks.size(); ) {
      Range first = blocks.get(end);
      long estimate = 0;
      do {
        estimate += blocks.get(end++).estimate();
      } while (end < blocks.size() && blocks.get(end).map() == first.map());
      int until = blocks.get(end - 1).end();
      ranges.add(
          new Range(
              first.writer(),
              first.listed(),
              first.map(),
              first.mapIndex(),
              first.start(),
              until,
              estimate));
    }
    return ranges;
  }

  /** Returns the number of ranges that the plan began with. */
  int size() {
    return size;
  }
}
