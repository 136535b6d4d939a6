package dev.bobbin.spark.internal.read;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;

/**
 * Partitions {@code start} until {@code end} of one map's output.
 *
 * @param writer the executor whose output is read, which is made up for a copy
 * @param listed the location that the driver has for the map, and that a failure must name
 * @param map the id of the map's attempt
 * @param estimate the bytes, which the driver knows only roughly
 */
record Range(
    BlockManagerId writer,
    BlockManagerId listed,
    long map,
    int mapIndex,
    int start,
    int end,
    long estimate) {
  Range at(BlockManagerId place, BlockManagerId location) {
    return new Range(place, location, map, mapIndex, start, end, estimate);
  }

  boolean isBatch() {
    return end > start + 1;
  }

  /** Returns Spark's id, which may be that of a batch even for one partition. */
  BlockId id(int shuffle, boolean asBatch) {
    return asBatch
        ? new ShuffleBlockBatchId(shuffle, map, start, end)
        : new ShuffleBlockId(shuffle, map, start);
  }

  /** Splits a list into runs of ranges that one executor wrote. */
  static List<List<Range>> byWriter(List<Range> ranges) {
    List<List<Range>> runs = new ArrayList<>();
    for (int start = 0, end = 1; start < ranges.size(); end++) {
      if (end == ranges.size() || !ranges.get(end).sharesWriter(ranges.get(start))) {
        runs.add(ranges.subList(start, end));
        start = end;
      }
    }
    return runs;
  }

  /** Returns whether both ranges, which are on one node, are in the same executor's folders. */
  boolean sharesWriter(Range other) {
    return writer.executorId().equals(other.writer.executorId());
  }
}
