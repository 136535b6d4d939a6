package dev.bobbin.spark;

import org.apache.spark.package$;
import dev.bobbin.spark.internal.ClassPathCheck;
import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.Counters;
import dev.bobbin.spark.internal.MergeNotices;
import dev.bobbin.spark.internal.Messenger;
import dev.bobbin.spark.internal.NodeCheck;
import dev.bobbin.spark.internal.read.Readers;
import dev.bobbin.spark.internal.write.ObservedWriter;
import dev.bobbin.spark.internal.write.Writers;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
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

  private final Counters counters = new Counters();
  private final Connections connections = new Connections();
  private final Messenger messenger = new Messenger(connections, System::nanoTime);
  private final MergeNotices notices = new MergeNotices(messenger);
  private final AtomicBoolean checksNodes = new AtomicBoolean();
  private final Readers readers;
  private final Writers writers;
  private final boolean merges;

  /** Where this executor's outputs are served. It is null until one may have been merged. */
  private volatile @Nullable BlockManagerId location;

  /**
   * Creates the manager. Spark calls this in the driver and in each executor.
   *
   * @throws IllegalStateException on a version of Spark that lacks what the plugin needs
   */
  public BobbinShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    readers = new Readers(conf, connections, counters, System::nanoTime);
    writers = new Writers(conf, shuffleBlockResolver());
    merges = readers.isOn() && conf.getBoolean("spark.bobbin.merge", true);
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

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(int shuffle, ShuffleDependency<K, V, C> maps) {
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
    if (!merges) {
      return writer;
    }
    BlockManagerId self = SparkEnv.get().blockManager().shuffleServerId();
    location = self;
    return new ObservedWriter<>(writer, () -> notices.outputWritten(self, handle.shuffleId(), map));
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
    BlockManagerId self = location;
    if (self != null) {
      notices.shuffleRemoved(self, shuffle);
    }
    return super.unregisterShuffle(shuffle);
  }

  @Override
  public void stop() {
    messenger.close();
    super.stop();
  }
}
