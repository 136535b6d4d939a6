package dev.bobbin.executor.internal.cluster;

import dev.bobbin.protocol.internal.StatusException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;

/** Lets one thread at a time work on each key, so that the others find the work done. */
public final class SingleFlight<K> {
  private final Map<K, CountDownLatch> inFlight = new ConcurrentHashMap<>();

  public <T> T run(K key, Supplier<T> work) {
    CountDownLatch mine = new CountDownLatch(1);
    try {
      for (CountDownLatch theirs; (theirs = inFlight.putIfAbsent(key, mine)) != null; ) {
        theirs.await();
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    try {
      return work.get();
    } finally {
      inFlight.remove(key, mine);
      mine.countDown();
    }
  }

  /** Lets the next thread start, although the one that works on this key has not finished. */
  public void abandon(K key) {
    CountDownLatch theirs = inFlight.remove(key);
    if (theirs != null) {
      theirs.countDown();
    }
  }
}
