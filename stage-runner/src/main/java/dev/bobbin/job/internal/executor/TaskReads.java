package dev.bobbin.job.internal.executor;

import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.executor.internal.shuffle.ReadObserver;
import dev.bobbin.storage.Records;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tracks all reads of one task attempt. A failed read gave only part of its data, so it fails the
 * attempt even if the task catches the exception.
 */
final class TaskReads implements ReadObserver {
  private static final int FIRST_PRUNE = 64;

  private final List<Records<?>> open = new ArrayList<>();
  private int nextPrune = FIRST_PRUNE;
  private @Nullable Throwable failure;

  <T> Records<T> track(Supplier<Records<T>> read) {
    Records<T> records = watch(read);
    opened(records);
    return records;
  }

  @Override
  public void opened(Records<?> records) {
    if (open.size() == nextPrune) {
      recordFailures();
      open.removeIf(LazyRecords::isClosed);
      nextPrune = Math.max(FIRST_PRUNE, 2 * open.size());
    }
    open.add(records);
  }

  @Override
  public void failed(RuntimeException cause) {
    record(cause);
  }

  /** Keeps the first failure, but prefers a loss, since the driver can recover from that. */
  private void record(Throwable cause) {
    if (failure == null || (Losses.behind(failure).isEmpty() && Losses.behind(cause).isPresent())) {
      failure = cause;
    }
  }

  private void recordFailures() {
    open.forEach(records -> LazyRecords.failureOf(records).ifPresent(this::record));
  }

  Optional<Throwable> failure() {
    recordFailures();
    return Optional.ofNullable(failure);
  }

  /** Throws if a read has failed, which the task must have caught to get this far. */
  void check() {
    Optional<Throwable> cause = failure();
    if (cause.isPresent()) {
      throw caught(cause.get());
    }
  }

  static StorageException caught(Throwable failure) {
    return new StorageException(
        "The task caught the failure of a read, and so has only part of its data: " + failure,
        failure);
  }

  void close() {
    open.forEach(Records::close);
  }
}
