package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.CopyLocations;
import dev.bobbin.spark.internal.Counters;
import dev.bobbin.spark.internal.SparkInternals;
import java.util.function.LongSupplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;

/** Creates an executor's readers, and holds what they have learnt about the nodes. */
public final class Readers {
  private final ReadSettings settings;
  private final Counters counters;
  private final Sorters sorters = new Sorters();
  private final FetchClient client;
  private final Outages outages;
  private final LocationCache locations;
  private final CopyLocations copies;

  public Readers(
      SparkConf conf, Connections connections, Counters counters, LongSupplier nanoClock) {
    // The JVM links a call only when it runs, and Spark 3.3 lacks this one.
    SparkInternals.link(
        () -> ShuffleReadMetricsReporter.class.getMethod("incRemoteReqsDuration", long.class));
    this.counters = counters;
    settings = new ReadSettings(conf);
    copies = CopyLocations.of(conf);
    locations = new LocationCache(nanoClock);
    client = new FetchClient(connections, counters, nanoClock);
    outages = new Outages(settings.maxRetries, settings.retryWait, nanoClock);
  }

  /** Returns whether the job's settings allow Bobbin's reader. */
  public boolean isOn() {
    return settings.obstacle == null;
  }

  /** Returns a sentence for the driver's log. */
  public String describe() {
    return isOn()
        ? "It reads all shuffles."
        : "Spark reads the shuffles, because " + settings.obstacle + ".";
  }

  /** Returns a reader, or null if the blocks need Spark's. */
  public <K, C> @Nullable ShuffleReader<K, C> create(
      ShuffleHandle handle,
      int startMap,
      int endMap,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    @SuppressWarnings("unchecked") // The values' type is known only to the dependency.
    ShuffleDependency<K, Object, C> shuffle =
        ((BaseShuffleHandle<K, Object, C>) handle).dependency();
    if (!isOn() || shuffle.isShuffleMergeFinalizedMarked()) {
      return null;
    }
    boolean concatenable =
        shuffle.serializer().supportsRelocationOfSerializedObjects()
            && settings.codecConcatenates();
    boolean batched =
        concatenable
            && settings.allowsBatches
            && SortShuffleManager.canUseBatchFetch(startPartition, endPartition, context);
    int id = shuffle.shuffleId();
    SparkEnv env = SparkEnv.get();
    ReadContext read =
        new ReadContext(
            env, settings, copies, counters, context, metrics, id, concatenable, batched);
    MapLookup lookup =
        new MapLookup(
            id,
            locations,
            () ->
                env.mapOutputTracker()
                    .getMapSizesByExecutorId(id, startMap, endMap, startPartition, endPartition));
    FetchPlan plan = new FetchPlan(read, client, outages, lookup.outputs());
    if (plan.needsFallbackStorage) {
      counters.blocksLeftToSpark.inc(plan.size());
      return null;
    }
    return new BobbinShuffleReader<>(
        read,
        shuffle,
        new Fetcher(read, plan, client, outages, new Detours(read, lookup)),
        sorters);
  }

  public void forget(int shuffle) {
    client.forget(shuffle);
    locations.forget(shuffle);
  }
}
