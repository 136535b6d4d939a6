package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/**
 * Announces a map's bytes for partitions {@code start} until {@code end} in the answer to a fetch:
 * four varints and a check of them. The headers of a map tile the range that was asked for, in
 * order, even where it has no bytes, so a reader can tell empty from missing. Maps come in any
 * order, and may interleave.
 *
 * @param moreFollow whether another header comes before the bytes, which then follow in the order
 *     of their headers
 */
public record SegmentHeader(int map, int start, int end, long length, boolean moreFollow) {
  public static final int MAX_BYTES =
      3 * Varints.MAX_INT_BYTES + Varints.MAX_LONG_BYTES + Checksums.BYTES;

  /** The most headers that may follow one another without bytes between them. */
  public static final int MAX_RUN = 1024;

  /** Writes the header, and returns the offset after it. */
  public int write(byte[] out, int offset) {
    offset = Varints.write((long) map << 1 | (moreFollow ? 1 : 0), out, offset);
    offset = Varints.write(start, out, offset);
    offset = Varints.write(end - start, out, offset);
    offset = Varints.write(length, out, offset);
    ByteBuffer.wrap(out).putInt(offset, check());
    return offset + Checksums.BYTES;
  }

  public static SegmentHeader read(InputStream in) throws IOException {
    long map = Varints.read(in);
    long start = Varints.read(in);
    long count = Varints.read(in);
    long length = Varints.read(in);
    if ((map >>> 1 | start | count | (start + count)) >>> 31 != 0 || count == 0 || length < 0) {
      throw StatusException.corrupt("A segment header is damaged");
    }
    SegmentHeader header =
        new SegmentHeader(
            (int) (map >>> 1), (int) start, (int) (start + count), length, (map & 1) != 0);
    int recorded = 0;
    for (int i = 0; i < Checksums.BYTES; i++) {
      recorded = recorded << 8 | in.read();
    }
    Checksums.check(recorded, header.check(), "A segment header");
    return header;
  }

  private int check() {
    return Checksums.ofNumbers(
        (long) map << 1 | (moreFollow ? 1 : 0), (long) start << 32 | end, length);
  }
}
