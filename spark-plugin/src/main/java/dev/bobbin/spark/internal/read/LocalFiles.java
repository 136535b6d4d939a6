package dev.bobbin.spark.internal.read;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.spark.internal.SparkInternals;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.HostLocalDirManager;
import org.jspecify.annotations.Nullable;
import scala.runtime.BoxedUnit;

/** Reads the files of the task's own executor, and of the others on its host. */
final class LocalFiles {
  /**
   * How long the node may take to name an executor's folders. After that it is asked for blocks.
   */
  private static final Duration LOOK_UP_TIMEOUT = Duration.ofSeconds(2);

  private final ReadContext read;
  private final BlockManager blocks;
  private final Map<BlockManagerId, String @Nullable []> folders = new HashMap<>();
  private boolean nodeAnswers = true;

  LocalFiles(ReadContext read) {
    this.read = read;
    blocks = read.env().blockManager();
  }

  /** Returns whether an executor's files can be found. It may ask the node, and wait briefly. */
  boolean canRead(BlockManagerId writer) {
    if (read.isSelf(writer) || !read.isLocal(writer)) {
      return read.isSelf(writer);
    }
    if (!folders.containsKey(writer)) {
      folders.put(writer, lookUp(writer));
    }
    return folders.get(writer) != null;
  }

  private String @Nullable [] lookUp(BlockManagerId writer) {
    HostLocalDirManager known = blocks.hostLocalDirManager().get();
    String id = writer.executorId();
    if (known.getCachedHostLocalDirsFor(id).isEmpty() && nodeAnswers) {
      CountDownLatch answered = new CountDownLatch(1);
      known.getHostLocalDirs(
          writer.host(),
          blocks.externalShuffleServicePort(),
          new String[] {id},
          result -> {
            answered.countDown();
            return BoxedUnit.UNIT;
          });
      try {
        nodeAnswers = answered.await(LOOK_UP_TIMEOUT.toMillis(), MILLISECONDS);
      } catch (InterruptedException e) {
        throw SparkInternals.rethrow(e);
      }
    }
    return known.getCachedHostLocalDirsFor(id).getOrElse(() -> null);
  }

  /** Finds a range of an executor for which {@link #canRead} holds. */
  Bundle open(Range range) {
    try {
      String[] dirs = folders.get(range.writer());
      ManagedBuffer bytes =
          dirs == null
              ? blocks.getLocalBlockData(range.id(read.shuffle(), range.isBatch()))
              : blocks.getHostLocalShuffleData(range.id(read.shuffle(), range.isBatch()), dirs);
      return Bundle.of(range, bytes, null);
    } catch (Exception e) {
      // Scala's code throws checked exceptions that it does not declare.
      throw FetchFailures.unreadable(read, range, e);
    }
  }
}
