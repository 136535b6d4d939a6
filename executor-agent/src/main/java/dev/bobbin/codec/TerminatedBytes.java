package dev.bobbin.codec;

import dev.bobbin.executor.internal.io.ByteReader;
import dev.bobbin.executor.internal.io.ByteWriter;
import java.util.Arrays;

/**
 * An order-preserving, self-delimiting encoding of bytes. The bytes 0 and 1 are escaped as the
 * pairs (1, 1) and (1, 2), and a 0 marks the end.
 */
final class TerminatedBytes {
  private static final int ESCAPE = 1;

  private TerminatedBytes() {}

  static void write(byte[] bytes, Encoder out) {
    int start = 0;
    for (int stop;
        (stop = ByteReader.indexOfZeroOrOne(bytes, start, bytes.length)) < bytes.length;
        start = stop + 1) {
      out.writeRaw(bytes, start, stop - start);
      out.writeByte(ESCAPE);
      out.writeByte(bytes[stop] + 1);
    }
    out.writeRaw(bytes, start, bytes.length - start);
    out.writeByte(0);
  }

  static void write(String text, Encoder out) {
    if (!(out instanceof ByteWriter array && array.writePlainThenZero(text))) {
      write(ByteWriter.utf8(text), out);
    }
  }

  static byte[] read(Decoder in) {
    byte[] plain = in instanceof ByteReader array ? array.readPlainUntilZero() : null;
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
}
