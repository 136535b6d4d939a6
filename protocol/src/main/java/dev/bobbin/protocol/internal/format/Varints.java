package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;

/** Unsigned numbers in groups of seven bits, lowest first; a set top bit means that more follow. */
public final class Varints {
  public static final int MAX_INT_BYTES = 5;
  public static final int MAX_LONG_BYTES = 10;

  private Varints() {}

  public static int size(long value) {
    return (70 - Long.numberOfLeadingZeros(value | 1)) / 7;
  }

  /** Writes a number, and returns the offset after it. */
  public static int write(long value, byte[] out, int offset) {
    while ((value & ~0x7fL) != 0) {
      out[offset++] = (byte) (value | 0x80);
      value >>>= 7;
    }
    out[offset++] = (byte) value;
    return offset;
  }

  /** Reads a non-negative int from bytes that {@link #write} is known to have written. */
  public static int readInt(byte[] in, int offset) {
    int value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in[offset++];
      value |= (next & 0x7f) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  public static long read(InputStream in) throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      int next = in.read();
      if (next < 0) {
        throw StatusException.corrupt("The data ends inside a number");
      }
      value |= (long) (next & 0x7f) << shift;
      if (next < 0x80) {
        return value;
      }
    }
    throw StatusException.corrupt("A number is longer than 64 bits");
  }
}
