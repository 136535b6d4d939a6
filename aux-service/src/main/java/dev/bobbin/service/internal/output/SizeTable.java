package dev.bobbin.service.internal.output;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.Varints;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/**
 * The format of the lengths that start a section of a merged file: the table's own length in four
 * bytes, a varint for each length, and a CRC32C with the section's number mixed in.
 */
final class SizeTable {
  private SizeTable() {}

  static ByteBuffer encode(long[] lengths, int section) {
    byte[] table = new byte[maxBytes(lengths.length)];
    int size = Integer.BYTES;
    for (long length : lengths) {
      size = Varints.write(length, table, size);
    }
    ByteBuffer bytes = ByteBuffer.wrap(table, 0, size + Checksums.BYTES).putInt(0, size);
    return bytes.putInt(size, Checksums.of(table, 0, size) ^ section);
  }

  /** Returns the lengths, all zero for an empty section, and leaves the range after the table. */
  static long[] read(FileRange range, int count, int section, MergedId file) throws IOException {
    long[] lengths = new long[count];
    if (range.remaining() == 0) {
      return lengths;
    }
    ByteBuffer table = range.peek(maxBytes(count));
    int size = table.limit() < Integer.BYTES ? -1 : table.getInt(0);
    if (size < Integer.BYTES || size > table.limit() - Checksums.BYTES) {
      throw StatusException.corrupt(file + " has a damaged table");
    }
    byte[] bytes = table.array();
    int start = table.arrayOffset();
    Checksums.check(table.getInt(size), Checksums.of(bytes, start, size) ^ section, file);
    InputStream in = new ByteArrayInputStream(bytes, start + Integer.BYTES, size - Integer.BYTES);
    for (int i = 0; i < count; i++) {
      lengths[i] = Varints.read(in);
      if (lengths[i] < 0) {
        throw StatusException.corrupt(file + " has a negative length in a table");
      }
    }
    range.skip(size + Checksums.BYTES);
    return lengths;
  }

  private static int maxBytes(int count) {
    return Integer.BYTES + count * Varints.MAX_LONG_BYTES + Checksums.BYTES;
  }
}
