package dev.bobbin.job.internal.executor;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Buffers a task's part of the output. The task may close its stream, or wrap it in one that
 * swallows errors, so the part counts only if {@link #finish} confirms that all was written.
 */
final class PartStream implements Closeable {
  private static final int BUFFER_BYTES = 64 << 10;

  private final OutputStream file;
  private final byte[] buffer = new byte[BUFFER_BYTES];
  private int size;
  private @Nullable IOException failure;
  private boolean closed;

  private final OutputStream forTask =
      new OutputStream() {
        @Override
        public void write(int value) throws IOException {
          if (size == buffer.length) {
            drain();
          }
          buffer[size++] = (byte) value;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
          while (length > 0) {
            if (size == buffer.length) {
              drain();
            }
            int count = Math.min(length, buffer.length - size);
            System.arraycopy(bytes, offset, buffer, size, count);
            size += count;
            offset += count;
            length -= count;
          }
        }
      };

  PartStream(OutputStream file) {
    this.file = file;
  }

  OutputStream forTask() {
    return forTask;
  }

  void finish() throws IOException {
    drain();
    close();
  }

  private void drain() throws IOException {
    if (failure != null) {
      throw new IOException("An earlier write of the output failed", failure);
    }
    try {
      file.write(buffer, 0, size);
      size = 0;
    } catch (IOException e) {
      failure = e;
      throw e;
    }
  }

  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      file.close();
    }
  }
}
