package dev.bobbin.executor.internal.io;

import static java.util.Objects.requireNonNull;

import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A single pass over records that are produced on demand. It closes at its end or on failure. */
@SuppressWarnings("IterableAndIterator") // For the for-each loop.
public abstract class LazyIterator<T> implements Iterator<T>, Iterable<T>, AutoCloseable {
  /** Returns the next record, or null at the end. */
  public interface Source<T> {
    @Nullable T produce();
  }

  /** OPEN becomes EXHAUSTED after the last record, or CLOSED by a failure or an early close. */
  private enum State {
    OPEN,
    EXHAUSTED,
    CLOSED
  }

  private State state = State.OPEN;
  private @Nullable Source<T> source;
  private @Nullable Runnable release;
  private @Nullable T next;
  private @Nullable Throwable failure;
  private boolean returnedAny;

  /** {@code release} runs once, when the records end, fail or are closed. */
  protected LazyIterator(Source<T> source, Runnable release) {
    this.source = source;
    this.release = release;
  }

  /** Returns whether these records are known to hold no resources any more. */
  public static boolean isClosed(Iterator<?> records) {
    return records instanceof LazyIterator<?> lazy && lazy.state != State.OPEN;
  }

  /** Returns the failure that ended these records early, if there was one. */
  public static Optional<Throwable> failureOf(Iterator<?> records) {
    return Optional.ofNullable(records instanceof LazyIterator<?> lazy ? lazy.failure : null);
  }

  /** Refuses a second pass, which would silently see no records. */
  @Override
  public final Iterator<T> iterator() {
    checkFirstPass();
    return this;
  }

  @Override
  public final void forEachRemaining(Consumer<? super T> action) {
    checkFirstPass();
    Iterator.super.forEachRemaining(action);
  }

  private void checkFirstPass() {
    if (state == State.EXHAUSTED && returnedAny) {
      throw new IllegalStateException(
          "These records have been read to their end, and can be read only once. For a second pass, ask for them again. To go on after a loop that may have taken them all, check hasNext() first.");
    }
  }

  @Override
  public final boolean hasNext() {
    if (next != null || state == State.EXHAUSTED) {
      return state != State.EXHAUSTED;
    }
    if (state == State.CLOSED) {
      // Returning false here would pass off part of the data as the whole.
      throw new IllegalStateException("The records were closed before their end", failure);
    }
    try {
      next = requireNonNull(source).produce();
    } catch (RuntimeException | Error e) {
      failure = e;
      close();
      throw e;
    }
    if (next == null) {
      end(State.EXHAUSTED);
    }
    return state != State.EXHAUSTED;
  }

  @Override
  public final T next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    T record = requireNonNull(next);
    next = null;
    returnedAny = true;
    return record;
  }

  @Override
  public final void close() {
    if (state != State.EXHAUSTED) {
      end(State.CLOSED);
    }
  }

  private void end(State last) {
    Runnable once = release;
    state = last;
    // Drop these, so that closed records keep no memory reachable that the budget counts as free.
    release = null;
    source = null;
    next = null;
    if (once != null) {
      once.run();
    }
  }
}
