package dev.bobbin.executor.internal.format;

import java.io.OutputStream;

/** An output stream that only has to say how it writes an array. Its failures are unchecked. */
public abstract class BulkOutputStream extends OutputStream {
  @Override
  public abstract void write(byte[] bytes, int offset, int length);

  @Override
  public final void write(int value) {
    write(new byte[] {(byte) value}, 0, 1);
  }
}
