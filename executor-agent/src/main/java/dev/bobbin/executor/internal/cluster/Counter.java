package dev.bobbin.executor.internal.cluster;

/** What a BlockManager counts. The keys are those of a job's report. */
public enum Counter {
  CACHE_HITS("cacheHits"),
  CACHE_MISSES("cacheMisses"),
  EVICTIONS("evictions"),
  EVICTED_UNREAD("evictedUnread"),
  CACHE_OVERFLOWS("cacheOverflows"),
  REPLICAS("replicas"),
  REPLICAS_MISSED("replicasMissed"),
  REPLICAS_RESTORED("replicasRestored"),
  PEER_BYTES_SENT("peerBytesSent"),
  SPILLS("spills"),
  SHUFFLE_BYTES_WRITTEN("shuffleBytesWritten"),
  SHUFFLE_BYTES_READ("shuffleBytesRead"),
  SHUFFLE_BYTES_REMOTE("shuffleBytesRemote"),
  SHUFFLE_FETCHES("shuffleFetches"),
  READS_MOVED("readsMoved"),
  SHUFFLE_LOOKUPS("shuffleLookups"),
  BROADCAST_BYTES("broadcastBytes"),
  BROADCAST_BYTES_REMOTE("broadcastBytesRemote"),
  NODE_RETRIES("nodeRetries"),
  DAMAGED_ON_WIRE("damagedOnWire"),
  DAMAGED_ON_DISK("damagedOnDisk"),
  TASKS_RUN("tasksRun"),
  TASKS_RERUN("tasksRerun"),
  TASKS_SPECULATED("tasksSpeculated");

  private final String key;

  Counter(String key) {
    this.key = key;
  }

  public String key() {
    return key;
  }
}
