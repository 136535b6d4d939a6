package dev.bobbin.spark;

import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockManagerId;

/**
 * What the parts of one task's read of one shuffle share.
 *
 * @param concatenable whether blocks that lie end to end can be decoded as one
 * @param batched whether a map's neighbouring partitions are fetched as one block
 */
record Read(
    SparkEnv env,
    ReadSettings settings,
    Counters counters,
    TaskContext context,
    ShuffleReadMetricsReporter metrics,
    int shuffle,
    boolean concatenable,
    boolean batched) {

  /** Returns whether Spark would take this executor's blocks from the disk, and count them so. */
  boolean isLocal(BlockManagerId writer) {
    BlockManagerId self = env.blockManager().blockManagerId();
    return writer.executorId().equals(self.executorId())
        || (writer.host().equals(self.host())
            && env.blockManager().hostLocalDirManager().isDefined());
  }
}
