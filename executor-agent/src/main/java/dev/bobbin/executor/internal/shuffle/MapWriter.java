package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.NodeUpload;
import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Writes one attempt of one map. Records gather in memory; each time that is full they go to the
 * node as a {@code temp_shuffle} block, ordered by partition, and the node joins those at the end.
 */
public class MapWriter<K, V> implements ShuffleWriter<K, V>, AutoCloseable {
  private final ShuffleContext context;
  private final BlockId.ShuffleData output;
  private final int partitions;
  private final boolean replicated;
  private final RecordCoder<K, V> coder;
  private final CombiningBuffer<K, V> buffer;
  private final CRC32C crc = new CRC32C();
  private final List<BlockId> spills = new ArrayList<>();
  private final Codec<V> values;
  private final @Nullable DigestEncoder digest;
  private boolean open = true;
  private long spilledBytes;

  /** Starts an attempt. {@code digest} gets each record and its partition, before combining. */
  public MapWriter(
      ShuffleContext context,
      Shuffle<K, V> shuffle,
      int map,
      int attempt,
      @Nullable DigestEncoder digest) {
    this.digest = digest;
    values = shuffle.valueCodec();
    this.context = context;
    output = new BlockId.ShuffleData(shuffle.id(), map, attempt);
    partitions = shuffle.partitions();
    replicated = shuffle.isReplicated();
    coder = new RecordCoder<>(shuffle, context.encoding());
    buffer = new CombiningBuffer<>(shuffle, context, this::spillFullBuffer);
  }

  @Override
  public void write(K key, V value) {
    RawRecord record = coder.encode(key, value);
    long hash = Integer.toUnsignedLong(record.hashKey(crc));
    add((int) ((hash * partitions) >>> 32), record);
    if (digest != null) {
      digest.addRecord(hash, value, values);
    }
  }

  @Override
  public void write(int partition, K key, V value) {
    if (partition < 0 || partition >= partitions) {
      throw new IllegalArgumentException(
          "There is no partition " + partition + " in a shuffle of " + partitions);
    }
    RawRecord record = coder.encode(key, value);
    if (digest != null) {
      digest.addRecord((long) partition << 32 ^ record.hashKey(crc), value, values);
    }
    add(partition, record);
  }

  private void add(int partition, RawRecord record) {
    checkOpen();
    // This stays false if a spill or the combiner fails, so an incomplete output cannot commit.
    open = false;
    buffer.add(partition, record);
    open = true;
  }

  /**
   * Commits the output on the node, replicates it if need be, and returns its description for the
   * master.
   */
  public MapOutput finish() {
    checkOpen();
    open = false;
    buffer.flush();
    if (buffer.records().size() > 0) {
      spill();
    }
    long size = context.nodes().commit(output, partitions, spills, spilledBytes);
    spills.clear();
    context.counters().add(Counter.SHUFFLE_BYTES_WRITTEN, size);
    MapOutput stored =
        MapOutput.newBuilder()
            .setShuffle(output.shuffle())
            .setMap(output.map())
            .setAttempt(output.attempt())
            .setSize(size)
            .setPartitions(partitions)
            .setReplicated(replicated)
            .build();
    return replicated ? replicate(stored) : stored;
  }

  private MapOutput replicate(MapOutput stored) {
    try {
      MapOutput copied = context.master().replicate(stored);
      context.counters().add(copied.hasReplica() ? Counter.REPLICAS : Counter.REPLICAS_MISSED, 1);
      return copied;
    } catch (RuntimeException e) {
      discard(stored);
      throw e;
    }
  }

  /** Deletes a finished output that the master did not choose. */
  public void discard(MapOutput finished) {
    context.nodes().discard(context.nodes().ownNode(), List.of(output));
    if (finished.hasReplica()) {
      context.nodes().discard(NodeId.of(finished.getReplica()), List.of(output));
    }
  }

  private void spillFullBuffer() {
    spill();
    context.counters().add(Counter.SPILLS, 1);
  }

  private void spill() {
    if (spills.size() == ProtocolLimits.MAX_SPILLS) {
      throw new StorageException(
          "A map task has spilled %d times, which is the limit. Give the stage more tasks, or raise --executor-memory."
              .formatted(ProtocolLimits.MAX_SPILLS),
          null);
    }
    BlockId spill = new BlockId.TempShuffle(UUID.randomUUID());
    spills.add(spill);
    try (buffer;
        Reservation scratch = context.memory().reserveForTask();
        NodeUpload upload = context.nodes().putBytes(spill)) {
      scratch.grow(FrameWriter.MAX_BUFFER_BYTES + (long) partitions * (Integer.BYTES + Long.BYTES));
      long[] lengths = writeSegments(buffer.records(), upload);
      long length = upload.written();
      Io.run(() -> SegmentTable.write(lengths, upload));
      spilledBytes += upload.finish(length);
    }
  }

  private long[] writeSegments(RecordBuffer records, NodeUpload upload) {
    records.sortByTag(partitions);
    FrameWriter frames = context.encoding().frames(upload);
    RawRecord record = new RawRecord();
    long[] lengths = new long[partitions];
    for (int index = 0; index < records.size(); ) {
      int partition = records.tag(index);
      long start = upload.written();
      for (; index < records.size() && records.tag(index) == partition; index++) {
        records.prefetch(index, records.size());
        records.get(index, record);
        frames.writeRecord(record.array, record.start, record.end);
      }
      frames.flush();
      lengths[partition] = upload.written() - start;
    }
    return lengths;
  }

  private void checkOpen() {
    if (!open) {
      throw new IllegalStateException(
          "The writer of " + output.name() + " has finished, failed or been closed");
    }
  }

  /** Drops whatever was not committed. */
  @Override
  public void close() {
    open = false;
    buffer.close();
    if (!spills.isEmpty()) {
      context.nodes().discard(context.nodes().ownNode(), spills);
      spills.clear();
    }
  }
}
