package dev.bobbin.sparktests;

import com.google.gson.GsonBuilder;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.FetchFailed;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** What the scheduler reports of an application. */
final class Counters extends SparkListener {
  private final Map<String, Long> counts = new TreeMap<>();

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    add("stagesRerun", event.stageInfo().attemptNumber() > 0 ? 1 : 0);
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    add("fetchesFailed", event.reason() instanceof FetchFailed ? 1 : 0);
    add("tasksFailed", event.taskInfo().failed() ? 1 : 0);
    if (event.taskMetrics() != null) {
      add("remoteBlocks", event.taskMetrics().shuffleReadMetrics().remoteBlocksFetched());
      add("remoteBytesToDisk", event.taskMetrics().shuffleReadMetrics().remoteBytesReadToDisk());
      add("shuffleRecordsWritten", event.taskMetrics().shuffleWriteMetrics().recordsWritten());
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    add("executorsRemoved", 1);
  }

  private synchronized void add(String name, long amount) {
    counts.merge(name, amount, Long::sum);
  }

  synchronized long get(String name) {
    return counts.getOrDefault(name, 0L);
  }

  /** Returns a JSON object. */
  @Override
  public synchronized String toString() {
    return new GsonBuilder().setPrettyPrinting().create().toJson(counts);
  }
}
