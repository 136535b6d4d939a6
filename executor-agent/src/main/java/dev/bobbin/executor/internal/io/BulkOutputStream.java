package dev.bobbin.executor.internal.io;

import java.io.OutputStream;

/** An output stream whose subclasses implement only the bulk write. Failures are unchecked. */
public abstract class BulkOutputStream extends OutputStream {
  @Override
  public abstract void write(byte[] bytes, int offset, int length);

  @Override
  public final void write(int value) {
    write(new byte[] {(byte) value}, 0, 1);
  }
}
