package dev.bobbin.spark;

import org.apache.spark.MapOutputTracker;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;

/**
 * Spark's sort shuffle with Bobbin's reader. Set {@code spark.shuffle.manager} to this class's
 * name. Spark's own code still writes the files, and reads from nodes without Bobbin.
 */
public final class BobbinShuffleManager extends SortShuffleManager {
  private final ReadSettings settings;
  private final SparkInternals internals = new SparkInternals();
  private final Counters counters = new Counters();
  private final BundleClient client = new BundleClient(internals, counters, System::nanoTime);

  /**
   * Creates the manager. Spark calls this in the driver and in each executor.
   *
   * @throws IllegalStateException on a version of Spark that lacks what the reader needs
   */
  public BobbinShuffleManager(SparkConf conf) {
    super(conf);
    settings = new ReadSettings(conf);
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
    @SuppressWarnings("unchecked") // The values' type is known only to the dependency.
    ShuffleDependency<K, Object, C> shuffle =
        ((BaseShuffleHandle<K, Object, C>) handle).dependency();
    SparkEnv env = SparkEnv.get();
    counters.registerOnce(env.metricsSystem());
    if (!env.blockManager().externalShuffleServiceEnabled()
        || settings.detectsDamageEarly
        || settings.reusesMapIds
        || shuffle.isShuffleMergeFinalizedMarked()) {
      return super.getReader(
          handle, startMap, endMap, startPartition, endPartition, context, metrics);
    }
    boolean concatenable =
        shuffle.serializer().supportsRelocationOfSerializedObjects()
            && settings.codecConcatenates();
    boolean batched =
        concatenable
            && settings.allowsBatches
            && canUseBatchFetch(startPartition, endPartition, context);
    int id = shuffle.shuffleId();
    ReadContext read =
        new ReadContext(env, settings, counters, context, metrics, id, concatenable, batched);
    MapOutputTracker maps = env.mapOutputTracker();
    FetchPlan plan =
        new FetchPlan(
            read, maps.getMapSizesByExecutorId(id, startMap, endMap, startPartition, endPartition));
    return new BobbinShuffleReader<>(read, shuffle, plan, client, internals);
  }
}
