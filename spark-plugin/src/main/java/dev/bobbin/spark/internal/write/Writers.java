package dev.bobbin.spark.internal.write;

import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.BypassMergeSortShuffleHandle;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;
import org.jspecify.annotations.Nullable;

/** Creates an executor's writers, and deletes their files when a shuffle is removed. */
public final class Writers {
  private final WriteSettings settings;
  private final IndexShuffleBlockResolver files;
  private final Map<Integer, Queue<Long>> mapsByShuffle = new ConcurrentHashMap<>();

  public Writers(SparkConf conf, IndexShuffleBlockResolver files) {
    this.files = files;
    settings = new WriteSettings(conf);
    RowChecksums.link();
  }

  /** Returns a sentence for the driver's log. */
  public String describe() {
    return settings.encoders() == null
        ? "Spark writes the shuffles, because of the job's codec, I/O encryption or I/O plugin."
        : "It writes the shuffles of SQL and Kryo.";
  }

  /** Returns a writer, or null if the shuffle needs one of Spark's. */
  public <K, V> @Nullable ShuffleWriter<K, V> create(
      ShuffleHandle handle, long map, TaskContext task, ShuffleWriteMetricsReporter metrics) {
    // Spark gives these handles only to shuffles whose maps combine nothing.
    if (settings.encoders() == null
        || !(handle instanceof SerializedShuffleHandle
            || handle instanceof BypassMergeSortShuffleHandle)) {
      return null;
    }
    @SuppressWarnings("unchecked") // The types are known only to the dependency.
    BaseShuffleHandle<K, V, ?> typed = (BaseShuffleHandle<K, V, ?>) handle;
    if (!typed.dependency().serializer().supportsRelocationOfSerializedObjects()) {
      return null;
    }
    mapsByShuffle.computeIfAbsent(handle.shuffleId(), id -> new ConcurrentLinkedQueue<>()).add(map);
    return new BobbinShuffleWriter<>(settings, files, typed, map, task, metrics);
  }

  public void deleteFiles(int shuffle) {
    Queue<Long> maps = mapsByShuffle.remove(shuffle);
    if (maps != null) {
      maps.forEach(map -> files.removeDataByMap(shuffle, map));
    }
  }
}
