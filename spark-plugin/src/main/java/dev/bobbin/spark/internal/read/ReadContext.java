package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.Counters;
import dev.bobbin.spark.internal.Node;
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

  /** Returns false for blocks that decommissioning has moved to an executor, under its own port. */
  boolean isService(Node node) {
    return node.port() == env.blockManager().externalShuffleServicePort();
  }

  boolean mayBeLocal(String host) {
    return host.equals(env.blockManager().blockManagerId().host());
  }

  boolean isSelf(BlockManagerId writer) {
    return writer.executorId().equals(env.blockManager().blockManagerId().executorId())
        && mayBeLocal(writer.host());
  }

  /** Returns whether Spark would read this executor's blocks from disk and count them as local. */
  boolean isLocal(BlockManagerId writer) {
    return isSelf(writer)
        || (mayBeLocal(writer.host()) && env.blockManager().hostLocalDirManager().isDefined());
  }
}
