package dev.bobbin.service.internal.storage.block;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.service.internal.storage.disk.FileIo;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;

/**
 * Joins a map's spills into one data file by copying their segments, which it never looks into.
 *
 * <p>A first pass over the segment tables finds where each partition starts. The second reads one
 * spill after another, from start to end, and writes each segment to its place. So it holds one
 * buffer, one spill and eight bytes per partition, however many spills there are.
 */
final class SpillJoiner {
  private static final int BUFFER_BYTES = 256 << 10;

  /** Where each partition starts, and where the last one ends. */
  final long[] offsets;

  private final List<Path> spills;
  private final int partitions;

  SpillJoiner(List<Path> spills, int partitions) throws IOException {
    this.spills = spills;
    this.partitions = partitions;
    offsets = new long[partitions + 1];
    for (Path spill : spills) {
      try (FileChannel file = FileChannel.open(spill)) {
        readTable(file, spill, (partition, length) -> offsets[partition + 1] += length);
      }
    }
    for (int partition = 0; partition < partitions; partition++) {
      offsets[partition + 1] += offsets[partition];
    }
  }

  long length() {
    return offsets[partitions];
  }

  /** Copies the spills' segments to their places in the output. */
  void copyTo(PartitionedWriter<?> data) throws IOException {
    long[] cursors = offsets.clone();
    ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
    for (Path spill : spills) {
      copy(spill, data, cursors, buffer);
    }
  }

  private void copy(Path spill, PartitionedWriter<?> data, long[] cursors, ByteBuffer buffer)
      throws IOException {
    try (FileChannel file = FileChannel.open(spill)) {
      long[] readPosition = {BlockHeader.BYTES};
      buffer.limit(0);
      readTable(
          file,
          spill,
          (partition, length) -> {
            for (long left = length; left > 0; ) {
              if (!buffer.hasRemaining()) {
                readPosition[0] += FileIo.read(file, buffer.clear(), readPosition[0]).remaining();
                if (!buffer.hasRemaining()) {
                  throw StatusException.corrupt(spill.getFileName() + " is cut short");
                }
              }
              int count = (int) Math.min(left, buffer.remaining());
              data.write(buffer.slice(buffer.position(), count), cursors[partition]);
              buffer.position(buffer.position() + count);
              cursors[partition] += count;
              left -= count;
            }
          });
    }
  }

  private void readTable(FileChannel file, Path spill, SegmentTable.Visitor visitor)
      throws IOException {
    String name = spill.getFileName().toString();
    long length = BlockHeader.read(file, name).length();
    InputStream table =
        new BufferedInputStream(Channels.newInputStream(file.position(BlockHeader.BYTES + length)));
    SegmentTable.read(table, partitions, length, name, visitor);
  }
}
