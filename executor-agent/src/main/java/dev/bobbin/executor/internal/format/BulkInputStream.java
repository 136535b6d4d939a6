package dev.bobbin.executor.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;

/** An input stream that only has to say how it reads one or more bytes. */
public abstract class BulkInputStream extends InputStream {

  /** Reads at least one and at most {@code length} bytes, or returns -1 at the end. */
  protected abstract int readSome(byte[] target, int offset, int length) throws IOException;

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
