package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.CopyLocations;
import dev.bobbin.spark.internal.Counters;
import dev.bobbin.spark.internal.Node;
import java.util.List;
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
    CopyLocations copies,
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
        || (mayBeLocal(writer.host())
            && !CopyLocations.isCopy(writer)
            && env.blockManager().hostLocalDirManager().isDefined());
  }

  /** Adds a bundle, whose request took that long, to the task's metrics as Spark would. */
  void count(Bundle bundle, long millis) {
    List<Range> ranges = bundle.ranges();
    long localBlocks = 0;
    long localBytes = 0;
    if (mayBeLocal(ranges.get(0).writer().host())) {
      for (int i = 0; i < ranges.size(); i++) {
        if (isLocal(ranges.get(i).writer())) {
          localBlocks++;
          localBytes += bundle.lengths()[i];
        }
      }
    }
    long remoteBlocks = ranges.size() - localBlocks;
    long remoteBytes = bundle.bytes().size() - localBytes;
    metrics.incLocalBlocksFetched(localBlocks);
    metrics.incLocalBytesRead(localBytes);
    metrics.incRemoteBlocksFetched(remoteBlocks);
    metrics.incRemoteBytesRead(remoteBytes);
    metrics.incRemoteBytesReadToDisk(bundle.download() == null ? 0 : remoteBytes);
    metrics.incRemoteReqsDuration(remoteBlocks > 0 ? millis : 0);
    counters.blocks.inc(ranges.size());
  }
}
