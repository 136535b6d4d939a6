package dev.bobbin.spark;

import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockManagerId;

/**
 * The context of one task's read of one shuffle.
 *
 * @param concatenable whether blocks that lie end to end can be decoded as one
 * @param batched whether a map's neighbouring partitions are fetched as one block
 */
record ReadContext(
    SparkEnv env,
    ReadSettings settings,
    Counters counters,
    TaskContext context,
    ShuffleReadMetricsReporter metrics,
    int shuffle,
    boolean concatenable,
    boolean batched) {

  /** Returns whether Spark would read this executor's blocks from disk and count them as local. */
  boolean isLocal(BlockManagerId writer) {
    BlockManagerId self = env.blockManager().blockManagerId();
    return writer.executorId().equals(self.executorId())
        || (writer.host().equals(self.host())
            && env.blockManager().hostLocalDirManager().isDefined());
  }
}
