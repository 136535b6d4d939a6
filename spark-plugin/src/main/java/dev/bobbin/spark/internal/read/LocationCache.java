package dev.bobbin.spark.internal.read;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import org.apache.spark.MapOutputTrackerWorker;
import org.apache.spark.SparkEnv;

/**
 * Refreshes Spark's cache of map locations on an executor, which no move reaches while a stage
 * runs. It limits how often, since all tasks of all executors meet the same failure at once.
 */
final class LocationCache {
  private final LongSupplier nanoClock;

  @GuardedBy("this")
  private final Map<Integer, Long> droppedAt = new HashMap<>();

  LocationCache(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  synchronized void dropIfOlder(int shuffle, Duration maxAge) {
    long now = nanoClock.getAsLong();
    Long dropped = droppedAt.get(shuffle);
    // A driver that runs tasks has the locations themselves, and must not drop them.
    if ((dropped == null || now - dropped >= maxAge.toNanos())
        && SparkEnv.get().mapOutputTracker() instanceof MapOutputTrackerWorker tracker) {
      droppedAt.put(shuffle, now);
      tracker.unregisterShuffle(shuffle);
    }
  }

  synchronized void forget(int shuffle) {
    droppedAt.remove(shuffle);
  }
}
