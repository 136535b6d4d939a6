package dev.bobbin.executor.internal.cluster;

/** What a BlockManager counts. The keys are those of a job's report. */
public enum Counter {
  CACHE_HITS("cacheHits"),
  CACHE_MISSES("cacheMisses"),
  EVICTIONS("evictions"),
  SPILLS("spills"),
  SHUFFLE_BYTES_WRITTEN("shuffleBytesWritten"),
  SHUFFLE_BYTES_READ("shuffleBytesRead"),
  SHUFFLE_BYTES_REMOTE("shuffleBytesRemote"),
  SHUFFLE_FETCHES("shuffleFetches"),
  BROADCAST_BYTES("broadcastBytes"),
  TASKS_RUN("tasksRun"),
  TASKS_RERUN("tasksRerun");

  private final String key;

  Counter(String key) {
    this.key = key;
  }

  public String key() {
    return key;
  }
}
