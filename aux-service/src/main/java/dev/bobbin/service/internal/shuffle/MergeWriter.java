package dev.bobbin.service.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.service.internal.disk.BlockPut;
import dev.bobbin.service.internal.disk.DiskStore;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.IntConsumer;

/**
 * Writes a {@link MergedOutput}. It reads every member from start to end, through a buffer of its
 * own, so the disk sees long reads and the memory is the same whatever the sizes. The file appears
 * as any map output does: whole, or not at all.
 */
final class MergeWriter implements Closeable {
  /** Stands where a container's id would, as the folder of unfinished files. */
  static final String OWNER = "unfinished";

  private static final int INPUT_BYTES = 8 << 20;
  private static final int OUTPUT_BYTES = 256 << 10;
  private static final int PARTITIONS_AT_ONCE = 512;

  private record Input(FileRange range, ByteBuffer buffer) {}

  private final DiskStore originals;
  private final DiskStore target;
  private final MergedOutput merged;
  private final IntConsumer pace;
  private final BlockId spill = new BlockId.TempShuffle(UUID.randomUUID());
  private final List<Input> inputs = new ArrayList<>();
  private final ByteBuffer output = ByteBuffer.allocate(OUTPUT_BYTES);
  private final BlockPut put;

  /** {@code pace} hears of each write, and may wait, or throw to stop the merge. */
  MergeWriter(DiskStore originals, DiskStore target, MergedOutput merged, IntConsumer pace)
      throws IOException {
    this.originals = originals;
    this.target = target;
    this.merged = merged;
    this.pace = pace;
    put = target.putBytes(spill, OWNER);
  }

  void run() throws IOException {
    int partitions = merged.partitions();
    for (int slot = 0; slot < merged.size(); slot++) {
      FileRange range = originals.getPartitions(merged.member(slot), partitions, 0, partitions);
      inputs.add(
          new Input(
              range,
              ByteBuffer.allocate(
                      (int)
                          Math.min(
                              range.remaining(),
                              Math.min(OUTPUT_BYTES, INPUT_BYTES / merged.size())))
                  .flip()));
    }
    long[] lengths = new long[MergedOutput.sections(partitions)];
    lengths[0] = write(merged.memberList());
    for (int first = 0; first < partitions; first += PARTITIONS_AT_ONCE) {
      long[][] sizes = new long[merged.size()][Math.min(PARTITIONS_AT_ONCE, partitions - first)];
      for (int slot = 0; slot < merged.size(); slot++) {
        originals.addSizes(merged.member(slot), partitions, first, sizes[slot]);
      }
      for (int i = 0; i < sizes[0].length; i++) {
        int column = i;
        int section = merged.sectionOfPartition(first + i);
        lengths[section] =
            writePartition(section, Arrays.stream(sizes).mapToLong(row -> row[column]).toArray());
      }
    }
    for (int slot = 0; slot < merged.size(); slot++) {
      long[] sizes = new long[partitions];
      originals.addSizes(merged.member(slot), partitions, 0, sizes);
      lengths[merged.sectionOfSizes(slot)] =
          write(SizeTable.encode(sizes, merged.sectionOfSizes(slot)));
    }
    ByteArrayOutputStream table = new ByteArrayOutputStream();
    SegmentTable.write(lengths, table);
    write(ByteBuffer.wrap(table.toByteArray()));
    put.write(output.flip());
    put.commit(Arrays.stream(lengths).sum());
    target.commitMapOutput(merged.id, lengths.length, List.of(spill), OWNER);
    // The originals may be safely on disk by now, and are about to be deleted.
    target.force(merged.id);
  }

  private long writePartition(int section, long[] sizes) throws IOException {
    long total = Arrays.stream(sizes).sum();
    if (total > 0) {
      total += write(SizeTable.encode(sizes, section));
      for (int slot = 0; slot < sizes.length; slot++) {
        copy(inputs.get(slot), sizes[slot]);
      }
    }
    return total;
  }

  private void copy(Input input, long length) throws IOException {
    ByteBuffer buffer = input.buffer();
    while (length > 0) {
      if (!buffer.hasRemaining()) {
        input.range().read(buffer.clear());
      }
      int count = (int) Math.min(length, buffer.remaining());
      length -= write(buffer.slice(buffer.position(), count));
      buffer.position(buffer.position() + count);
    }
  }

  private int write(ByteBuffer bytes) throws IOException {
    int length = bytes.remaining();
    while (bytes.hasRemaining()) {
      if (!output.hasRemaining()) {
        put.write(output.flip());
        output.clear();
        pace.accept(OUTPUT_BYTES);
      }
      int count = Math.min(bytes.remaining(), output.remaining());
      output.put(bytes.slice(bytes.position(), count));
      bytes.position(bytes.position() + count);
    }
    return length;
  }

  @Override
  public void close() throws IOException {
    inputs.forEach(input -> input.range().close());
    put.close();
    target.remove(spill, OWNER);
  }
}
