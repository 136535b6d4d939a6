package dev.bobbin.executor.internal.format;

import static java.util.Objects.requireNonNull;

import dev.bobbin.executor.internal.io.LazyIterator;
import dev.bobbin.storage.Records;
import java.util.Iterator;

/** {@link Records} that come from a function, one at a time. */
@SuppressWarnings("IterableAndIterator") // For the for-each loop.
public final class LazyRecords<T> extends LazyIterator<T> implements Records<T> {
  private LazyRecords(Source<T> producer, Runnable release) {
    super(producer, release);
  }

  /** Returns the producer's records. {@code release} runs once, when they end or are closed. */
  public static <T> Records<T> of(Source<T> producer, Runnable release) {
    return new LazyRecords<>(producer, release);
  }

  public static <T> Records<T> from(Iterator<T> values, Runnable release) {
    return of(
        () -> values.hasNext() ? requireNonNull(values.next(), "A record cannot be null") : null,
        release);
  }
}
