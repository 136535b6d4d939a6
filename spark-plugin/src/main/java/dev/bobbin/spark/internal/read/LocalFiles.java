package dev.bobbin.spark.internal.read;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.spark.internal.SparkInternals;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.HostLocalDirManager;
import org.jspecify.annotations.Nullable;
import scala.runtime.BoxedUnit;
import scala.util.Try;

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
    String[] cached = known.getCachedHostLocalDirsFor(id).getOrElse(() -> null);
    if (cached != null || !nodeAnswers) {
      return cached;
    }
    // Spark fills its cache only after the callback, so the answer is taken from the callback.
    BlockingQueue<Try<scala.collection.immutable.Map<String, String[]>>> answers =
        new ArrayBlockingQueue<>(1);
    known.getHostLocalDirs(
        writer.host(),
        blocks.externalShuffleServicePort(),
        new String[] {id},
        answer -> {
          answers.add(answer);
          return BoxedUnit.UNIT;
        });
    try {
      var answer = answers.poll(LOOK_UP_TIMEOUT.toMillis(), MILLISECONDS);
      nodeAnswers = answer != null;
      return answer == null || answer.isFailure() ? null : answer.get().getOrElse(id, () -> null);
    } catch (InterruptedException e) {
      throw SparkInternals.rethrow(e);
    }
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
