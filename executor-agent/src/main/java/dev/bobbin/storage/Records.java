package dev.bobbin.storage;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.format.LazyRecords;
import java.util.Iterator;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * Records that can be read once, by one thread. Until they are closed or exhausted they hold
 * memory, a pin on a block or a connection. A failure is a {@link StorageException}, never an early
 * end.
 */
@SuppressWarnings("IterableAndIterator") // For the for-each loop.
public interface Records<T> extends Iterator<T>, Iterable<T>, AutoCloseable {

  /** Returns this: there is only one pass, and a loop or stream after its end is an error. */
  @Override
  default Iterator<T> iterator() {
    return this;
  }

  /** Returns the remaining records as a stream; closing it closes them. */
  default Stream<T> stream() {
    return StreamSupport.stream(
            Spliterators.spliteratorUnknownSize(this, Spliterator.ORDERED), false)
        .onClose(this::close);
  }

  /** Returns the remaining records, each converted as it is read; closing them closes these. */
  default <R> Records<R> map(Function<? super T, ? extends R> convert) {
    return LazyRecords.of(
        () -> hasNext() ? requireNonNull(convert.apply(next()), "A record cannot be null") : null,
        this::close);
  }

  /** Gives back what the records hold. Closing twice is harmless. */
  @Override
  void close();
}
