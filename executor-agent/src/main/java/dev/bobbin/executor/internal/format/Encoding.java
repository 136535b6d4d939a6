package dev.bobbin.executor.internal.format;

import dev.bobbin.protocol.internal.settings.Compression;
import java.io.OutputStream;

/**
 * A container's settings for encoding records and frames.
 *
 * @param maxRecordBytes the limit on an encoded record, which depends on the container's memory
 */
public record Encoding(Compression compression, Compression inMemory, int maxRecordBytes) {
  public Encoding(Compression everywhere, int maxRecordBytes) {
    this(everywhere, everywhere, maxRecordBytes);
  }

  public FrameWriter framesInMemory(OutputStream out) {
    return new FrameWriter(out, inMemory);
  }

  public FrameWriter frames(OutputStream out) {
    return new FrameWriter(out, compression);
  }

  public ArrayEncoder encoder() {
    return new ArrayEncoder(maxRecordBytes);
  }
}
