package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.storage.Records;
import java.util.function.Supplier;

/**
 * Hears of the reads of a task, which closes them, and which must not succeed if one has failed.
 */
public interface ReadObserver {
  /** For a caller that owns its reads. */
  ReadObserver NONE =
      new ReadObserver() {
        @Override
        public void opened(Records<?> records) {}

        @Override
        public void failed(RuntimeException failure) {}
      };

  void opened(Records<?> records);

  void failed(RuntimeException failure);

  /** Runs a step of a read, and hears of its failure. */
  default <T> T watch(Supplier<T> step) {
    try {
      return step.get();
    } catch (RuntimeException e) {
      failed(e);
      throw e;
    }
  }
}
