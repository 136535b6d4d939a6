package dev.bobbin.executor.internal.io;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.function.Function;

/** An input stream whose subclasses implement only the bulk read. Its failures are unchecked. */
public abstract class BulkInputStream extends InputStream {

  /** Reads at least one and at most {@code length} bytes, or returns -1 at the end. */
  protected abstract int readSome(byte[] target, int offset, int length) throws IOException;

  /** Returns a stream of the bytes of these parts, one after the other. */
  public static <T> InputStream concat(
      Iterator<T> parts, Function<T, ByteBuffer> bytesOf, Runnable onClose) {
    return new BulkInputStream() {
      private ByteBuffer part = ByteBuffer.allocate(0);

      @Override
      protected int readSome(byte[] target, int offset, int length) {
        while (!part.hasRemaining()) {
          if (!parts.hasNext()) {
            return -1;
          }
          part = bytesOf.apply(parts.next());
        }
        int count = Math.min(length, part.remaining());
        part.get(target, offset, count);
        return count;
      }

      @Override
      public void close() {
        onClose.run();
      }
    };
  }

  @Override
  public final int read(byte[] target, int offset, int length) {
    try {
      return length == 0 ? 0 : readSome(target, offset, length);
    } catch (IOException e) {
      throw StatusException.of(e);
    }
  }

  @Override
  public final int read() {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public void close() {}
}
