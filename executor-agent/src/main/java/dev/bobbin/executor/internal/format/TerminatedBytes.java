package dev.bobbin.executor.internal.format;

import dev.bobbin.codec.Decoder;
import dev.bobbin.codec.Encoder;
import java.util.Arrays;

/**
 * Bytes in a form that ends itself and keeps their order: 0 and 1 become the pairs (1, 1) and (1,
 * 2), and a 0 ends the run.
 */
public final class TerminatedBytes {
  private static final int ESCAPE = 1;

  private TerminatedBytes() {}

  public static void write(byte[] bytes, Encoder out) {
    int start = 0;
    for (int stop;
        (stop = nextSpecial(bytes, start, bytes.length)) < bytes.length;
        start = stop + 1) {
      out.writeRaw(bytes, start, stop - start);
      out.writeByte(ESCAPE);
      out.writeByte(bytes[stop] + 1);
    }
    out.writeRaw(bytes, start, bytes.length - start);
    out.writeByte(0);
  }

  public static void write(String text, Encoder out) {
    if (!(out instanceof ArrayEncoder array && array.writePlainThenZero(text))) {
      write(ArrayEncoder.utf8(text), out);
    }
  }

  public static byte[] read(Decoder in) {
    byte[] plain = in instanceof ArrayDecoder array ? array.readPlainUntilZero() : null;
    if (plain != null) {
      return plain;
    }
    byte[] bytes = new byte[32];
    int size = 0;
    for (byte next; (next = in.readByte()) != 0; ) {
      if (size == bytes.length) {
        bytes = Arrays.copyOf(bytes, size + size / 2);
      }
      bytes[size++] = next == ESCAPE ? (byte) (in.readByte() - 1) : next;
    }
    return Arrays.copyOf(bytes, size);
  }

  /** Returns the index of the first byte that is 0 or 1, or {@code end}. */
  static int nextSpecial(byte[] bytes, int start, int end) {
    int index = start;
    // Eight at a time: clearing each byte's low bit leaves a zero byte exactly where one is
    // special.
    for (; index + Long.BYTES <= end; index += Long.BYTES) {
      long word = (long) ArrayEncoder.LONGS.get(bytes, index) & 0xfefefefefefefefeL;
      if (((word - 0x0101010101010101L) & ~word & 0x8080808080808080L) != 0) {
        break;
      }
    }
    while (index < end && (bytes[index] & 0xfe) != 0) {
      index++;
    }
    return index;
  }
}
