package dev.bobbin.service.internal.shuffle;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.Varints;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/**
 * Opens a partition of a {@link MergedOutput}: its own length in two bytes, each member's length
 * there as a varint, and a CRC32C that also covers the partition's number.
 */
final class PartitionTable {
  private static final int MAX_BYTES =
      Short.BYTES + MergedOutput.MAX_MEMBERS * Varints.MAX_LONG_BYTES + Checksums.BYTES;

  private PartitionTable() {}

  static ByteBuffer encode(long[] lengths, int partition) {
    byte[] table = new byte[MAX_BYTES];
    int size = Short.BYTES;
    for (long length : lengths) {
      size = Varints.write(length, table, size);
    }
    ByteBuffer bytes = ByteBuffer.wrap(table, 0, size + Checksums.BYTES).putShort(0, (short) size);
    return bytes.putInt(size, Checksums.of(table, 0, size) ^ partition);
  }

  /** Returns the length in each slot, and leaves the range at the first member's bytes. */
  static long[] read(FileRange range, MergedOutput merged, int partition) throws IOException {
    long[] lengths = new long[merged.size()];
    if (range.remaining() > 0) {
      ByteBuffer table = range.peek(MAX_BYTES);
      int size = table.limit() < Short.BYTES ? -1 : table.getShort(0);
      if (size < Short.BYTES || size > table.limit() - Checksums.BYTES) {
        throw StatusException.corrupt(merged.id.name() + " has a damaged table");
      }
      Checksums.check(
          table.getInt(size),
          Checksums.of(table.array(), table.arrayOffset(), size) ^ partition,
          merged.id.name());
      InputStream in =
          new ByteArrayInputStream(
              table.array(), table.arrayOffset() + Short.BYTES, size - Short.BYTES);
      for (int slot = 0; slot < lengths.length; slot++) {
        lengths[slot] = Varints.read(in);
      }
      range.skip(size + Checksums.BYTES);
    }
    return lengths;
  }
}
