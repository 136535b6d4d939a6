package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Iterates key by key over records whose equal keys are adjacent. It copies only the key. */
final class KeyGroups<K, V> implements AutoCloseable {
  private final RecordCursor cursor;
  private final RecordCoder<K, V> coder;
  private final @Nullable BinaryOperator<V> combiner;
  private final ReadObserver observer;
  private final RawRecord key = new RawRecord();

  /** The record that the cursor is on. Null before the first and after the last. */
  private @Nullable RawRecord pending;

  private boolean pendingHasKey;
  private long group;

  KeyGroups(
      RecordCursor cursor,
      RecordCoder<K, V> coder,
      @Nullable BinaryOperator<V> combiner,
      ReadObserver observer) {
    this.observer = observer;
    this.cursor = cursor;
    this.coder = coder;
    this.combiner = combiner;
  }

  /** Skips what is left of the current key, and returns whether there is another. */
  boolean nextKey() {
    if (group++ == 0) {
      pending = cursor.next();
    }
    while (pendingHasKey) {
      advance();
    }
    if (pending == null) {
      return false;
    }
    int length = pending.valueStart - pending.start;
    byte[] copy = key.array.length >= length ? key.array : new byte[length + length / 4];
    System.arraycopy(pending.array, pending.start, copy, 0, length);
    key.wrap(copy, 0, length);
    pendingHasKey = true;
    return true;
  }

  K key() {
    return coder.key(key);
  }

  /** Returns whether this side's codec encodes a key as the other side's current key bytes. */
  boolean encodesAs(K decoded, KeyGroups<K, ?> other) {
    return coder.encodesAs(decoded, other.key);
  }

  int compareKey(KeyGroups<?, ?> other) {
    return key.compareKey(other.key);
  }

  /** Returns the key's next value; with a combiner, all of them as one. */
  V nextValue() {
    V value = take();
    while (combiner != null && pendingHasKey) {
      value = combiner.apply(value, take());
    }
    return value;
  }

  /** Returns the key's values, which can be read until the next key is asked for. */
  Iterator<V> values() {
    long mine = group;
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        if (group != mine) {
          throw new IllegalStateException(
              "The values of a key must be read before the next key is asked for");
        }
        return pendingHasKey;
      }

      @Override
      public V next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        try {
          return nextValue();
        } catch (RuntimeException e) {
          // Report it here: the Records that returned this iterator do not see the failure.
          observer.failed(e);
          throw e;
        }
      }
    };
  }

  private V take() {
    V value = coder.value(requireNonNull(pending));
    advance();
    return value;
  }

  private void advance() {
    pending = cursor.next();
    pendingHasKey = pending != null && pending.hasKeyOf(key);
  }

  @Override
  public void close() {
    group++;
    cursor.close();
  }
}
