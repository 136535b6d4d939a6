package dev.bobbin.spark;

import dev.bobbin.spark.internal.ClassPathCheck;
import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.CopyLocations;
import dev.bobbin.spark.internal.Counters;
import dev.bobbin.spark.internal.MergeNotices;
import dev.bobbin.spark.internal.Messenger;
import dev.bobbin.spark.internal.NodeCheck;
import dev.bobbin.spark.internal.copy.CacheMover;
import dev.bobbin.spark.internal.copy.Drainer;
import dev.bobbin.spark.internal.copy.NodeCalls;
import dev.bobbin.spark.internal.copy.Replicas;
import dev.bobbin.spark.internal.read.Readers;
import dev.bobbin.spark.internal.write.ObservedWriter;
import dev.bobbin.spark.internal.write.Writers;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.package$;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spark's sort shuffle with Bobbin's writer and reader. Set {@code spark.shuffle.manager} to this
 * class's name. The files are Spark's own, and Spark's code does whatever these two do not cover.
 */
public final class BobbinShuffleManager extends SortShuffleManager {
  private static final Logger LOG = LoggerFactory.getLogger(BobbinShuffleManager.class);
  private static final String REPLICAS = "spark.bobbin.replicas";

  private final Counters counters = new Counters();
  private final Connections connections = new Connections();
  private final Messenger messenger = new Messenger(connections, System::nanoTime);
  private final MergeNotices notices = new MergeNotices(messenger);
  private final AtomicBoolean checksNodes = new AtomicBoolean();
  private final Readers readers;
  private final Writers writers;
  private final boolean merges;
  private final @Nullable Replicas replicas;
  private final @Nullable Drainer drainer;
  private final @Nullable CacheMover cacheMover;

  /** Where this executor's outputs are served. It is null until one may have been merged. */
  private volatile @Nullable BlockManagerId location;

  /**
   * Creates the manager. Spark calls this in the driver and in each executor.
   *
   * @throws IllegalStateException on a version of Spark that lacks what the plugin needs
   * @throws IllegalArgumentException if {@code spark.bobbin.replicas} cannot be honoured
   */
  public BobbinShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    readers = new Readers(conf, connections, counters, System::nanoTime);
    writers = new Writers(conf, shuffleBlockResolver());
    merges = readers.isOn() && conf.getBoolean("spark.bobbin.merge", true);
    int copies = copiesOf(conf, readers);
    NodeCalls calls = new NodeCalls(connections, CopyLocations.of(conf));
    replicas = copies > 1 ? new Replicas(conf, calls, counters, System::nanoTime) : null;
    // Only the plugin's reader follows an output that has moved.
    drainer =
        readers.isOn() && isDriver ? new Drainer(conf, calls, copies, System::nanoTime) : null;
    cacheMover = readers.isOn() && !isDriver ? new CacheMover(calls, System::nanoTime) : null;
    if (isDriver) {
      String active = "Bobbin's plugin is active. " + writers.describe() + " " + readers.describe();
      if (readers.isOn()) {
        LOG.info(active);
      } else {
        LOG.warn(active);
      }
      ClassPathCheck.warningFor(conf, package$.MODULE$.SPARK_VERSION()).ifPresent(LOG::warn);
    }
  }

  private static int copiesOf(SparkConf conf, Readers readers) {
    String copies = conf.get(REPLICAS, "1").strip();
    if (!copies.equals("1") && !copies.equals("2")) {
      throw new IllegalArgumentException(REPLICAS + " is 1 or 2, not '" + copies + "'");
    } else if (copies.equals("2") && !readers.isOn()) {
      throw new IllegalArgumentException(
          REPLICAS + " needs the plugin's reader. " + readers.describe());
    }
    return Integer.parseInt(copies);
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(int shuffle, ShuffleDependency<K, V, C> maps) {
    if (drainer != null) {
      drainer.shuffleRegistered(shuffle, maps.partitioner().numPartitions());
    }
    if (readers.isOn() && checksNodes.compareAndSet(false, true)) {
      int port = SparkEnv.get().blockManager().externalShuffleServicePort();
      maps.rdd().context().addSparkListener(new NodeCheck(messenger, port));
    }
    return super.registerShuffle(shuffle, maps);
  }

  @Override
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long map, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    counters.registerOnce(SparkEnv.get().metricsSystem());
    ShuffleWriter<K, V> writer = writers.create(handle, map, context, metrics);
    (writer == null ? counters.mapsLeftToSpark : counters.mapsWritten).inc();
    if (writer == null) {
      writer = super.getWriter(handle, map, context, metrics);
    }
    return new ObservedWriter<>(
        writer, (status, lengths) -> committed(handle.shuffleId(), status, lengths));
  }

  private void committed(int shuffle, MapStatus status, long[] lengths) {
    if (merges) {
      location = status.location();
      notices.outputWritten(status.location(), shuffle, status.mapId());
    }
    if (replicas != null && Arrays.stream(lengths).anyMatch(length -> length > 0)) {
      replicas.replicate(shuffle, status);
    }
  }

  @Override
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMap,
      int endMap,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    counters.registerOnce(SparkEnv.get().metricsSystem());
    ShuffleReader<K, C> reader =
        readers.create(handle, startMap, endMap, startPartition, endPartition, context, metrics);
    return reader != null
        ? reader
        : super.getReader(handle, startMap, endMap, startPartition, endPartition, context, metrics);
  }

  @Override
  public boolean unregisterShuffle(int shuffle) {
    writers.deleteFiles(shuffle);
    readers.forget(shuffle);
    if (drainer != null) {
      drainer.shuffleRemoved(shuffle);
    }
    BlockManagerId self = location;
    if (self != null) {
      notices.shuffleRemoved(self, shuffle);
    }
    return super.unregisterShuffle(shuffle);
  }

  @Override
  public void stop() {
    Optional.ofNullable(drainer).ifPresent(Drainer::close);
    Optional.ofNullable(cacheMover).ifPresent(CacheMover::close);
    messenger.close();
    super.stop();
  }
}
