package dev.bobbin.service.internal.disk;

import java.util.concurrent.atomic.LongAdder;

/** How often a cache had what was asked for. */
public final class HitCount {
  private final LongAdder hits = new LongAdder();
  private final LongAdder misses = new LongAdder();

  void hit() {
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
