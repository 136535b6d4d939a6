package dev.bobbin.executor.internal.format;

import dev.bobbin.executor.internal.io.BulkOutputStream;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.format.Varints;
import dev.bobbin.protocol.internal.settings.Compression;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.zip.CRC32C;

/** Cuts its input into {@link Frame}s and writes each in one call. It never closes its target. */
public final class FrameWriter extends BulkOutputStream {
  /** The most memory that a frame writer or reader holds. */
  public static final int MAX_BUFFER_BYTES = 2 * Frame.capacityFor(Frame.MAX_PLAIN_BYTES);

  /** A frame smaller than this is no evidence that the data is incompressible. */
  private static final int MIN_SAMPLE_BYTES = 4 << 10;

  private final OutputStream out;
  private final Compression compression;
  private final CRC32C crc = new CRC32C();
  private final byte[] length = new byte[Varints.MAX_INT_BYTES];
  private byte[] plain = new byte[512];
  private byte[] frame = new byte[0];
  private int size;
  private long framed;
  private int incompressibleFrames;
  private int framesToSkip;

  FrameWriter(OutputStream out, Compression compression) {
    this.out = out;
    this.compression = compression;
  }

  /** Returns how many plain bytes were written. */
  public long written() {
    return framed + size;
  }

  /** Returns the memory that the writer holds now. */
  public int bufferBytes() {
    return plain.length + frame.length;
  }

  /** Writes a record after its length. It may span frames. */
  public void writeRecord(byte[] bytes, int start, int end) {
    if (end - start + Varints.MAX_INT_BYTES <= plain.length - size) {
      size = Varints.write(end - start, plain, size);
    } else {
      write(length, 0, Varints.write(end - start, length, 0));
    }
    write(bytes, start, end - start);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    while (length > 0) {
      if (size == Frame.MAX_PLAIN_BYTES) {
        flush();
      } else if (size == plain.length) {
        plain = Arrays.copyOf(plain, Math.min(Frame.MAX_PLAIN_BYTES, 4 * size));
      }
      int count = Math.min(length, plain.length - size);
      System.arraycopy(bytes, offset, plain, size, count);
      size += count;
      offset += count;
      length -= count;
    }
  }

  /** Ends the current frame, if it holds anything. */
  @Override
  public void flush() {
    if (size > 0) {
      if (frame.length < Frame.capacityFor(size)) {
        frame = new byte[Frame.capacityFor(plain.length)];
      }
      int frameLength =
          Frame.build(plain, size, framesToSkip > 0 ? Compression.NONE : compression, frame, crc);
      updateSkipping(size >= MIN_SAMPLE_BYTES && Frame.kind(frame) == Frame.PLAIN);
      framed += size;
      size = 0;
      Io.run(() -> out.write(frame, 0, frameLength));
    }
  }

  /** Skips compression more often while it does not help, down to one try in nine frames. */
  private void updateSkipping(boolean incompressible) {
    if (framesToSkip > 0) {
      framesToSkip--;
    } else {
      incompressibleFrames = incompressible ? Math.min(incompressibleFrames + 1, 8) : 0;
      framesToSkip = incompressibleFrames;
    }
  }
}
