package dev.bobbin.spark.internal.write;

import static java.util.Objects.requireNonNull;

import dev.bobbin.spark.internal.RowFormat;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;
import org.apache.spark.storage.BlockManager;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** Writes a map's output as Spark's own data, index and checksum files. */
final class BobbinShuffleWriter<K, V> extends ShuffleWriter<K, V> {
  /**
   * Bounds the memory for a shuffle of few partitions. Spark's writer takes none for it, and more
   * would make the task's sorts and joins spill.
   */
  private static final long FEW_PARTITIONS_BYTES = 64 << 20;

  private static final int RECORDS_PER_REPORT = 4096;

  private final BlockManager blocks = SparkEnv.get().blockManager();
  private final WriteSettings settings;
  private final IndexShuffleBlockResolver files;
  private final ShuffleDependency<K, V, ?> shuffle;
  private final long maxSealedBytes;
  private final long map;
  private final TaskContext task;
  private final ShuffleWriteMetricsReporter metrics;
  private long @Nullable [] lengths;
  private @Nullable MapStatus status;

  BobbinShuffleWriter(
      WriteSettings settings,
      IndexShuffleBlockResolver files,
      BaseShuffleHandle<K, V, ?> handle,
      long map,
      TaskContext task,
      ShuffleWriteMetricsReporter metrics) {
    this.settings = settings;
    this.files = files;
    this.map = map;
    this.task = task;
    this.metrics = metrics;
    shuffle = handle.dependency();
    maxSealedBytes =
        handle instanceof BypassMergeSortShuffleHandle ? FEW_PARTITIONS_BYTES : Long.MAX_VALUE;
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    int partitions = shuffle.partitioner().numPartitions();
    RowChecksums rowChecksums = new RowChecksums(shuffle);
    SealedBlocks sealed =
        new SealedBlocks(partitions, () -> blocks.diskBlockManager().createTempShuffleBlock()._2());
    BlockEncoder encoder = requireNonNull(settings.encoders()).get();
    try (PartitionBuffers buffers =
        new PartitionBuffers(task, metrics, partitions, encoder, sealed, maxSealedBytes)) {
      RowFormat rows = RowFormat.of(shuffle.serializer());
      try (RecordWriter out =
          rows == null
              ? new SerializingWriter(shuffle.serializer().newInstance(), buffers)
              : new RowWriter(rows, buffers)) {
        gather(records, out, rowChecksums);
      }
      lengths = commit(buffers, partitions);
    }
    status = rowChecksums.statusOf(blocks.shuffleServerId(), lengths, map);
  }

  private void gather(Iterator<Product2<K, V>> records, RecordWriter out, RowChecksums checksums)
      throws IOException {
    Partitioner partitioner = shuffle.partitioner();
    int unreported = 0;
    while (records.hasNext()) {
      Product2<K, V> record = records.next();
      int partition = partitioner.getPartition(record._1());
      out.write(partition, record._1(), record._2());
      checksums.update(partition, record._1(), record._2());
      if (++unreported == RECORDS_PER_REPORT) {
        metrics.incRecordsWritten(unreported);
        unreported = 0;
      }
    }
    metrics.incRecordsWritten(unreported);
  }

  /** Writes the files, and returns the partitions' lengths. */
  private long[] commit(PartitionBuffers buffers, int partitions) throws IOException {
    long began = System.nanoTime();
    File temporary = files.createTempFile(files.getDataFile(shuffle.shuffleId(), map));
    try {
      DataFile data = new DataFile(temporary, partitions, settings.newChecksum());
      try (data) {
        buffers.writeTo(data);
      }
      metrics.incBytesWritten(Arrays.stream(data.lengths).sum());
      metrics.incWriteTime(System.nanoTime() - began);
      // If an earlier attempt has committed under this id, the lengths become that one's.
      files.writeMetadataFileAndCommit(
          shuffle.shuffleId(), map, data.lengths, data.checksums, temporary);
      return data.lengths;
    } finally {
      Files.deleteIfExists(temporary.toPath());
    }
  }

  /** Returns the status of a map that has succeeded. {@link #write} has already cleaned up. */
  @Override
  public Option<MapStatus> stop(boolean success) {
    return success ? Option.apply(requireNonNull(status, "Nothing was written")) : Option.empty();
  }

  @Override
  public long[] getPartitionLengths() {
    return requireNonNull(lengths, "Nothing was written");
  }
}
