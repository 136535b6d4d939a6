package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;

/**
 * What precedes each map's bytes in the answer to a fetch: three varints. Every map that was asked
 * for gets one, even if it has no bytes, so that a reader can tell empty from missing.
 *
 * @param partition the first partition that the bytes belong to
 */
public record SegmentHeader(int map, int partition, long length) {
  public static final int MAX_BYTES = 2 * Varints.MAX_INT_BYTES + Varints.MAX_LONG_BYTES;

  /** Returns how many bytes of {@code out} it used. */
  public int write(byte[] out) {
    return Varints.write(length, out, Varints.write(partition, out, Varints.write(map, out, 0)));
  }

  public static SegmentHeader read(InputStream in) throws IOException {
    long map = Varints.read(in);
    long partition = Varints.read(in);
    long length = Varints.read(in);
    if ((map | partition) >>> 31 != 0 || length < 0) {
      throw StatusException.corrupt("A segment header is damaged");
    }
    return new SegmentHeader((int) map, (int) partition, length);
  }
}
