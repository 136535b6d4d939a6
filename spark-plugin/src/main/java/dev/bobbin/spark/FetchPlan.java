package dev.bobbin.spark;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.FallbackStorage;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.Seq;

/** Groups a task's blocks by node, and sets aside those that Spark's own fetcher should read. */
final class FetchPlan {
  /** For a larger local block, opening its file costs less than a copy through the service. */
  private static final long MAX_LOCAL_BYTES = 64 << 10;

  final Map<Node, Deque<Range>> byNode = new HashMap<>();
  final List<Range> forSpark = new ArrayList<>();

  FetchPlan(
      ReadContext read,
      Iterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> outputs) {
    while (outputs.hasNext()) {
      Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>> output = outputs.next();
      BlockManagerId writer = output._1();
      Node node = new Node(writer.host(), writer.port());
      long largest = largestInBundle(read, writer);
      for (Range range : rangesOf(writer, output._2().iterator(), read.batched())) {
        if (range.estimate() > largest) {
          forSpark.add(range);
        } else {
          waitingAt(node).add(range);
        }
      }
    }
  }

  /** Returns the ranges that are yet to be requested from a node. */
  Deque<Range> waitingAt(Node node) {
    return byNode.computeIfAbsent(node, first -> new ArrayDeque<>());
  }

  private static long largestInBundle(ReadContext read, BlockManagerId writer) {
    if (writer.isDriver()
        || writer.equals(FallbackStorage.FALLBACK_BLOCK_MANAGER_ID())
        || writer.port() != read.env().blockManager().externalShuffleServicePort()) {
      // No service has these files. Blocks moved by decommissioning have an executor's port.
      return 0;
    }
    long largest = read.settings().bundleBytes;
    return read.isLocal(writer) ? Math.min(largest, MAX_LOCAL_BYTES) : largest;
  }

  /** Turns blocks into ranges. The driver lists each map's blocks together, and in order. */
  private static List<Range> rangesOf(
      BlockManagerId writer, Iterator<Tuple3<BlockId, Object, Object>> listed, boolean batched) {
    List<Tuple3<BlockId, Object, Object>> blocks = new ArrayList<>();
    while (listed.hasNext()) {
      blocks.add(listed.next());
    }
    List<Range> ranges = new ArrayList<>();
    for (int start = 0, end = 0; start < blocks.size(); start = end) {
      long map = Range.idOf(blocks.get(start)).mapId();
      long estimate = 0;
      do {
        estimate += (Long) blocks.get(end++)._2();
      } while (batched && end < blocks.size() && Range.idOf(blocks.get(end)).mapId() == map);
      ranges.add(new Range(writer, blocks.subList(start, end), estimate));
    }
    return ranges;
  }
}
