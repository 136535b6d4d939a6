package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;

/**
 * The table after a spill's bytes, which assigns them to partitions: a count, then a partition and
 * a length for each segment in ascending order of partition, then a CRC32C.
 */
public final class SegmentTable {
  private static final int ENTRY_BYTES = Integer.BYTES + Long.BYTES;

  /** Receives the entries of a table. */
  @FunctionalInterface
  public interface Visitor {
    void segment(int partition, long length) throws IOException;
  }

  private SegmentTable() {}

  /** Writes the table for these lengths by partition, leaving out the empty ones. */
  public static void write(long[] lengths, OutputStream out) throws IOException {
    int segments = (int) Arrays.stream(lengths).filter(length -> length > 0).count();
    ByteBuffer table =
        ByteBuffer.allocate(Integer.BYTES + segments * ENTRY_BYTES + Checksums.BYTES)
            .putInt(segments);
    for (int partition = 0; partition < lengths.length; partition++) {
      if (lengths[partition] > 0) {
        table.putInt(partition).putLong(lengths[partition]);
      }
    }
    out.write(Checksums.seal(table).array());
  }

  /**
   * Reads a table, which must divide exactly {@code bytes} among at most {@code partitions}. The
   * entries passed to the visitor are valid only if this returns normally.
   */
  public static void read(
      InputStream source, int partitions, long bytes, Object spill, Visitor visitor)
      throws IOException {
    CheckedInputStream checked = new CheckedInputStream(source, new CRC32C());
    DataInputStream in = new DataInputStream(checked);
    try {
      long unassigned = bytes;
      int previous = -1;
      for (int left = in.readInt(); left > 0; left--) {
        int partition = in.readInt();
        long length = in.readLong();
        if (partition <= previous
            || partition >= partitions
            || length <= 0
            || length > unassigned) {
          throw StatusException.corrupt(
              "%s gives %d bytes to partition %d of %d"
                  .formatted(spill, length, partition, partitions));
        }
        visitor.segment(partition, length);
        previous = partition;
        unassigned -= length;
      }
      int computed = (int) checked.getChecksum().getValue();
      Checksums.check(in.readInt(), computed, spill);
      if (unassigned != 0) {
        throw StatusException.corrupt(spill + " has " + unassigned + " bytes of no partition");
      }
    } catch (EOFException e) {
      throw new StatusException(Status.CORRUPT, spill + " has lost its segment table", e);
    }
  }
}
