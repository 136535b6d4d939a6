package dev.bobbin.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple3;

/**
 * Consecutive partitions of one map's output.
 *
 * @param blocks the non-empty blocks, as the driver lists them: id, size and the map's index
 * @param estimate the sum of those sizes, which the driver knows only roughly
 */
record Range(BlockManagerId writer, List<Tuple3<BlockId, Object, Object>> blocks, long estimate) {
  long map() {
    return idOf(blocks.get(0)).mapId();
  }

  int mapIndex() {
    return (Integer) blocks.get(0)._3();
  }

  int start() {
    return idOf(blocks.get(0)).reduceId();
  }

  int end() {
    return idOf(blocks.get(blocks.size() - 1)).reduceId() + 1;
  }

  /** Splits a list into runs of ranges that one executor wrote. */
  static List<List<Range>> byWriter(List<Range> ranges) {
    List<List<Range>> runs = new ArrayList<>();
    for (int start = 0, end = 1; start < ranges.size(); end++) {
      if (end == ranges.size() || !ranges.get(end).writer().equals(ranges.get(start).writer())) {
        runs.add(ranges.subList(start, end));
        start = end;
      }
    }
    return runs;
  }

  static ShuffleBlockId idOf(Tuple3<BlockId, Object, Object> block) {
    return (ShuffleBlockId) block._1();
  }
}
