package dev.bobbin.service.internal.spark;

import dev.bobbin.service.internal.spark.wire.Fields;
import dev.bobbin.service.internal.spark.wire.Message;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import org.jspecify.annotations.Nullable;

/** Deletes files of an executor that has gone, one at a time. */
final class Removal implements RpcWork {
  private static final int REMOVED = 8;

  private final SparkExecutor executor;
  private final Fields names;
  private int left;
  private int removed;

  /** A name that is not allowed refuses the whole request. */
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
      // The count tells the driver, and YARN deletes the file with the application.
    }
    return null;
  }
}
