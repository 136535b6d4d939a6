package dev.bobbin.executor.internal.format;

import static java.util.Objects.requireNonNull;

import dev.bobbin.storage.Records;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Records that are produced one at a time, and that close themselves at their end or on failure.
 */
public final class LazyRecords<T> implements Records<T> {

  /** Gives the next record, or null at the end. */
  @FunctionalInterface
  public interface Producer<T> {
    @Nullable T produce();
  }

  private @Nullable Producer<T> producer;
  private @Nullable Runnable release;
  private @Nullable T next;
  private @Nullable Throwable failure;
  private boolean exhausted;
  private boolean gaveAny;

  private LazyRecords(Producer<T> producer, Runnable release) {
    this.producer = producer;
    this.release = release;
  }

  /** {@code release} runs once. */
  public static <T> Records<T> of(Producer<T> producer, Runnable release) {
    return new LazyRecords<>(producer, release);
  }

  public static <T> Records<T> from(Iterator<T> values, Runnable release) {
    return of(
        () -> values.hasNext() ? requireNonNull(values.next(), "A record cannot be null") : null,
        release);
  }

  /** Returns whether these records are known to hold nothing any more. */
  public static boolean isClosed(Records<?> records) {
    return records instanceof LazyRecords<?> lazy && lazy.release == null;
  }

  /** Returns what ended these records early, if anything did. */
  public static Optional<Throwable> failureOf(Records<?> records) {
    return records instanceof LazyRecords<?> lazy
        ? Optional.ofNullable(lazy.failure)
        : Optional.empty();
  }

  @Override
  public Iterator<T> iterator() {
    checkFirstPass();
    return this;
  }

  @Override
  public Stream<T> stream() {
    checkFirstPass();
    return Records.super.stream();
  }

  @Override
  public <R> Records<R> map(Function<? super T, ? extends R> convert) {
    checkFirstPass();
    return Records.super.map(convert);
  }

  @Override
  public void forEachRemaining(Consumer<? super T> action) {
    checkFirstPass();
    Records.super.forEachRemaining(action);
  }

  private void checkFirstPass() {
    if (exhausted && gaveAny) {
      throw new IllegalStateException(
          "These records have been read to their end, and can be read only once. For a second pass, ask for them again. To go on after a loop that may have taken them all, check hasNext() first.");
    }
  }

  @Override
  public boolean hasNext() {
    if (next != null || exhausted) {
      return !exhausted;
    }
    if (producer == null) {
      // Saying "no more" here would pass off part of the data as the whole.
      throw new IllegalStateException("The records were closed before their end", failure);
    }
    try {
      next = producer.produce();
    } catch (RuntimeException | Error e) {
      failure = e;
      close();
      throw e;
    }
    if (next == null) {
      exhausted = true;
      close();
    }
    return !exhausted;
  }

  @Override
  public T next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    T record = requireNonNull(next);
    next = null;
    gaveAny = true;
    return record;
  }

  @Override
  public void close() {
    Runnable once = release;
    // Dropped, so that closed records keep nothing reachable that the budget thinks is free.
    release = null;
    producer = null;
    next = null;
    if (once != null) {
      once.run();
    }
  }
}
