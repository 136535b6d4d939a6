package dev.bobbin.service.internal.front.spark;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Deletes files of an executor that has ended, one in each step. */
final class Removal implements RpcWork {
  private static final int REMOVED = 8;
  private static final Pattern DATA_FILE =
      Pattern.compile("shuffle_(\\d{1,9})_(\\d{1,18})_0\\.data");

  private final SparkApplication application;
  private final String executorId;

  /** Null for a made-up executor, whose outputs other nodes have sent. */
  private final @Nullable SparkExecutor executor;

  private final Fields names;
  private int left;
  private int removed;

  /** Reads the request. One invalid name fails all of it, before anything is deleted. */
  Removal(SparkApplication application, Fields request) {
    this.application = application;
    executorId = request.readString();
    executor = ReceivedOutputs.isMadeUp(executorId) ? null : application.executor(executorId);
    left = request.readCount(Integer.BYTES);
    names = request.copy();
    for (int i = 0; i < left; i++) {
      SparkExecutor.checkFileName(request.readString());
    }
  }

  @Override
  public @Nullable Message advance() throws IOException {
    if (left == 0) {
      return new Message().putByte(REMOVED).putInt(removed);
    }
    left--;
    String name = names.readString();
    if (executor == null) {
      removeReceived(name);
      return null;
    }
    removeCopyOf(executor, name);
    try {
      removed += executor.files().delete(executor.file(name)) ? 1 : 0;
    } catch (AccessDeniedException notShared) {
      // The driver sees the lower count, and YARN deletes the file with the application.
    }
    return null;
  }

  /** An output's index goes with its data, and Spark expects both to be counted. */
  private void removeReceived(String name) {
    Matcher ids = DATA_FILE.matcher(name);
    if (ids.matches()) {
      int shuffle = Integer.parseInt(ids.group(1));
      long map = Long.parseLong(ids.group(2));
      application.received.store().delete(ReceivedOutputs.idOf(executorId, shuffle, map));
    }
    removed++;
  }

  private void removeCopyOf(SparkExecutor executor, String name) {
    Matcher ids = DATA_FILE.matcher(name);
    BlockId.ShuffleData copy =
        ids.matches()
            ? executor.copyId(Integer.parseInt(ids.group(1)), Long.parseLong(ids.group(2)))
            : null;
    if (copy != null) {
      application.copies.remove(copy);
    }
  }
}
