package dev.bobbin.executor.internal.format;

import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.storage.Records;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;

/** A stream of frames that encodes a block's objects on demand, as it is read. */
final class EncodingStream<T> extends BulkInputStream {
  private static final class Pending extends ByteArrayOutputStream {
    byte[] array() {
      return buf;
    }
  }

  private final Records<T> items;
  private final Pending pending = new Pending();
  private final FrameWriter frames;
  private final Consumer<T> writer;
  private int position;

  EncodingStream(BlockFormat<T> format, Records<T> items) {
    this.items = items;
    frames = format.encoding().frames(pending);
    writer = format.writer(frames);
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) {
    if (position == pending.size() && !encodeMore()) {
      return -1;
    }
    int count = Math.min(length, pending.size() - position);
    System.arraycopy(pending.array(), position, target, offset, count);
    position += count;
    return count;
  }

  private boolean encodeMore() {
    pending.reset();
    position = 0;
    while (pending.size() == 0 && items.hasNext()) {
      writer.accept(items.next());
    }
    if (pending.size() == 0) {
      frames.flush();
    }
    return pending.size() > 0;
  }

  @Override
  public void close() {
    items.close();
  }
}
