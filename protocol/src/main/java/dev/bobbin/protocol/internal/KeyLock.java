package dev.bobbin.protocol.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;

/**
 * A lock for each key. Keys never share one, so a thread that is stuck on a disk or a socket holds
 * up only those that want its own key. It is not reentrant.
 */
public final class KeyLock<K> {
  /** A lock that is held. Closing it twice is harmless. */
  public interface Held extends AutoCloseable {
    @Override
    void close();
  }

  private final Map<K, CountDownLatch> held = new ConcurrentHashMap<>();

  /** Waits for a key's lock. An interrupt ends the wait with a {@link StatusException}. */
  public Held lock(K key) {
    CountDownLatch mine = new CountDownLatch(1);
    try {
      for (CountDownLatch theirs; (theirs = held.putIfAbsent(key, mine)) != null; ) {
        theirs.await();
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    return () -> {
      held.remove(key, mine);
      mine.countDown();
    };
  }

  public <T> T withLock(K key, Supplier<T> work) {
    try (Held lock = lock(key)) {
      return work.get();
    }
  }

  /** Lets the next thread take a key's lock, although its holder has not finished. */
  public void abandon(K key) {
    CountDownLatch theirs = held.remove(key);
    if (theirs != null) {
      theirs.countDown();
    }
  }
}
