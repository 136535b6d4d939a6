package dev.bobbin.executor.internal.format;

import dev.bobbin.codec.Encoder;
import dev.bobbin.executor.internal.io.ByteWriter;
import java.io.OutputStream;

/** The {@link Encoder} that produces a value's bytes. */
public final class ArrayEncoder extends ByteWriter implements Encoder {
  /** Creates an encoder for one record at a time. */
  public ArrayEncoder(int maxRecordBytes) {
    super(maxRecordBytes);
  }

  /** Creates an encoder for a value of any size. Call {@link #flush} after the value. */
  public ArrayEncoder(OutputStream out) {
    super(out);
  }

  /** Starts the next record, leaving {@code reserved} bytes at the front for the caller. */
  public ArrayEncoder reset(int reserved) {
    truncate(reserved);
    return this;
  }
}
