package dev.bobbin.storage;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.io.LazyIterator;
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

  /** Returns this. There is only one pass, and a loop or stream after its end is an error. */
  @Override
  default Iterator<T> iterator() {
    return this;
  }

  /** Returns the remaining records as a stream; closing it closes them. */
  default Stream<T> stream() {
    return StreamSupport.stream(
            Spliterators.spliteratorUnknownSize(iterator(), Spliterator.ORDERED), false)
        .onClose(this::close);
  }

  /** Returns the remaining records, each converted as it is read; closing them closes these. */
  default <R> Records<R> map(Function<? super T, ? extends R> convert) {
    Iterator<T> rest = iterator();
    class Mapped extends LazyIterator<R> implements Records<R> {
      Mapped(Source<R> source, Runnable release) {
        super(source, release);
      }
    }
    return new Mapped(
        () ->
            rest.hasNext()
                ? requireNonNull(convert.apply(rest.next()), "A record cannot be null")
                : null,
        this::close);
  }

  /** Releases what the records hold. Closing twice is harmless. */
  @Override
  void close();
}
