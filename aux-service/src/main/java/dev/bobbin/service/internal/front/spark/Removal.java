package dev.bobbin.service.internal.front.spark;

import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import org.jspecify.annotations.Nullable;

/** Deletes files of an executor that has ended, one in each step. */
final class Removal implements RpcWork {
  private static final int REMOVED = 8;

  private final SparkExecutor executor;
  private final Fields names;
  private int left;
  private int removed;

  /** Reads the request. One invalid name fails all of it, before anything is deleted. */
  Removal(SparkExecutor executor, Fields request) {
    this.executor = executor;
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
    try {
      removed += executor.files().delete(executor.file(names.readString())) ? 1 : 0;
    } catch (AccessDeniedException notShared) {
      // The driver sees the lower count, and YARN deletes the file with the application.
    }
    return null;
  }
}
