package dev.bobbin.protocol.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;

/**
 * A non-reentrant lock for each key. Keys never share a lock, so a thread that is stuck on a disk
 * or a socket blocks only the threads that need the same key.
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
    CountDownLatch released = new CountDownLatch(1);
    try {
      for (CountDownLatch holder; (holder = held.putIfAbsent(key, released)) != null; ) {
        holder.await();
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    return () -> {
      held.remove(key, released);
      released.countDown();
    };
  }

  public <T> T withLock(K key, Supplier<T> work) {
    try (Held lock = lock(key)) {
      return work.get();
    }
  }

  /** Lets the next thread take a key's lock, although its holder has not finished. */
  public void abandon(K key) {
    CountDownLatch holder = held.remove(key);
    if (holder != null) {
      holder.countDown();
    }
  }
}
