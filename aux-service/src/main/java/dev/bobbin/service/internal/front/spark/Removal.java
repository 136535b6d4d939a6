package dev.bobbin.service.internal.front.spark;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import dev.bobbin.service.internal.output.ForeignCopies;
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

  private final ForeignCopies copies;
  private final SparkExecutor executor;
  private final Fields names;
  private int left;
  private int removed;

  /** Reads the request. One invalid name fails all of it, before anything is deleted. */
  Removal(SparkApplication application, Fields request) {
    copies = application.copies;
    executor = application.executor(request.readString());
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
    removeCopyOf(name);
    try {
      removed += executor.files().delete(executor.file(name)) ? 1 : 0;
    } catch (AccessDeniedException notShared) {
      // The driver sees the lower count, and YARN deletes the file with the application.
    }
    return null;
  }

  private void removeCopyOf(String name) {
    Matcher ids = DATA_FILE.matcher(name);
    BlockId.ShuffleData copy =
        ids.matches()
            ? executor.copyId(Integer.parseInt(ids.group(1)), Long.parseLong(ids.group(2)))
            : null;
    if (copy != null) {
      copies.remove(copy);
    }
  }
}
