package dev.bobbin.service.internal.output;

import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.service.internal.storage.block.PartitionedWriter;
import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * Writes a merged file from the map outputs of a source that stores each contiguously. It reads
 * every member from start to end through a buffer of its own, so the disk sees long reads and the
 * memory does not depend on the sizes. The file appears whole or not at all.
 */
final class MergeWriter<K> implements Closeable {
  private static final int INPUT_BYTES = 8 << 20;
  private static final int OUTPUT_BYTES = 256 << 10;
  private static final int PARTITIONS_AT_ONCE = 512;

  private record Input(FileRange range, ByteBuffer buffer) {}

  private final MapOutputSource<K> source;
  private final List<K> members;
  private final MergedStore target;
  private final MergedOutput merged;
  private final IntConsumer throttle;
  private final List<Input> inputs = new ArrayList<>();
  private final ByteBuffer output = ByteBuffer.allocate(OUTPUT_BYTES);
  private final PartitionedWriter<MergedId> file;
  private long flushed;

  /**
   * Creates the unfinished file.
   *
   * @param members the source's ids, by slot
   * @param throttle is told the size of each write, and may wait, or throw to stop the merge
   */
  MergeWriter(
      MapOutputSource<K> source,
      List<K> members,
      MergedStore target,
      MergedOutput merged,
      IntConsumer throttle)
      throws IOException {
    this.source = source;
    this.members = members;
    this.target = target;
    this.merged = merged;
    this.throttle = throttle;
    file = new PartitionedWriter<>(target, merged.id, GrowingFile.STRIDE_BYTES);
  }

  void run() throws IOException {
    int partitions = merged.partitions();
    int bufferBytes = Math.min(OUTPUT_BYTES, INPUT_BYTES / members.size());
    for (K member : members) {
      FileRange range = source.open(member, 0, partitions);
      int capacity = (int) Math.min(range.remaining(), bufferBytes);
      inputs.add(new Input(range, ByteBuffer.allocate(capacity).flip()));
    }
    long[] lengths = new long[MergedOutput.sections(partitions)];
    lengths[0] = write(merged.memberList());
    for (int first = 0; first < partitions; first += PARTITIONS_AT_ONCE) {
      long[][] sizes = new long[merged.size()][Math.min(PARTITIONS_AT_ONCE, partitions - first)];
      for (int slot = 0; slot < merged.size(); slot++) {
        source.addSizes(members.get(slot), first, sizes[slot]);
      }
      for (int i = 0; i < sizes[0].length; i++) {
        int column = i;
        long[] bySlot = Arrays.stream(sizes).mapToLong(row -> row[column]).toArray();
        int section = merged.sectionOfPartition(first + i);
        lengths[section] = writePartition(section, bySlot);
      }
    }
    for (int slot = 0; slot < merged.size(); slot++) {
      long[] sizes = new long[partitions];
      source.addSizes(members.get(slot), 0, sizes);
      int section = merged.sectionOfSizes(slot);
      lengths[section] = write(SizeTable.encode(sizes, section));
    }
    // The stored format ends with a segment table, as a spill does. Readers use the index.
    ByteArrayOutputStream table = new ByteArrayOutputStream();
    SegmentTable.write(lengths, table);
    write(ByteBuffer.wrap(table.toByteArray()));
    flush();
    long[] offsets = new long[lengths.length + 1];
    for (int section = 0; section < lengths.length; section++) {
      offsets[section + 1] = offsets[section] + lengths[section];
    }
    file.finish(offsets).call();
    if (target.replacesOriginals) {
      // The originals are deleted next, so this file must survive a power loss first.
      target.force(merged.id);
    }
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
        flush();
        throttle.accept(OUTPUT_BYTES);
      }
      int count = Math.min(bytes.remaining(), output.remaining());
      output.put(bytes.slice(bytes.position(), count));
      bytes.position(bytes.position() + count);
    }
    return length;
  }

  private void flush() throws IOException {
    int count = output.flip().remaining();
    file.write(output, flushed);
    flushed += count;
    output.clear();
  }

  @Override
  public void close() throws IOException {
    inputs.forEach(input -> input.range().close());
    file.close();
  }
}
