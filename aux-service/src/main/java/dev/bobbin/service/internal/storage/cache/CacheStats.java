package dev.bobbin.service.internal.storage.cache;

import java.util.concurrent.atomic.LongAdder;

/** Counts a cache's hits and misses. */
public final class CacheStats {
  private final LongAdder hits = new LongAdder();
  private final LongAdder misses = new LongAdder();

  public void hit() {
    hits.increment();
  }

  void miss() {
    misses.increment();
  }

  public long hits() {
    return hits.sum();
  }

  public long misses() {
    return misses.sum();
  }
}
