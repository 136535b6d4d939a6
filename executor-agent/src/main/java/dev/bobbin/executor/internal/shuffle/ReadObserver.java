package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.storage.Records;
import java.util.function.Supplier;

/** Observes a task's reads, so that the task can close them and fail if one of them has failed. */
public interface ReadObserver {
  /** The observer for a caller that closes its reads itself. */
  ReadObserver NONE = new ReadObserver() {};

  default void opened(Records<?> records) {}

  default void failed(RuntimeException failure) {}

  /** Runs a step of a read, and reports its failure to this observer. */
  default <T> T watch(Supplier<T> step) {
    try {
      return step.get();
    } catch (RuntimeException e) {
      failed(e);
      throw e;
    }
  }
}
