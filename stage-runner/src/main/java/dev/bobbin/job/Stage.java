package dev.bobbin.job;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.storage.Handle;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Task;
import java.util.Iterator;
import java.util.List;

/**
 * A stage that is being declared. It is an immutable value: each declaration returns a new one.
 * Bobbin implements this interface.
 *
 * <p>Task <i>n</i> runs near partition <i>n</i> of the first cache or text that the stage reads.
 */
public interface Stage {
  /** Declares data that the tasks read. */
  Stage reads(Handle... data);

  /** Declares shuffles that the tasks write; each task is one map. */
  Stage writes(Shuffle<?, ?>... shuffles);

  /** Declares that each task writes one part of the job's output. One stage of a job may. */
  Stage writesOutput();

  /**
   * Promises that a task which runs again writes the same records to the same partitions, in
   * whatever order it gets its input. After a loss, only the lost maps then run again. Without this
   * promise, all data derived from the stage's shuffles is recomputed too, so that records of two
   * runs never mix. Bobbin checks the promise with a digest of the records.
   */
  Stage deterministic();

  /**
   * Runs the tasks, and returns their results in order. Results travel by Kryo, and may take 4 MiB
   * each.
   *
   * @throws StageFailedException if a task has used up its tries
   */
  <R> List<R> collect(Task<R> task);

  /** As {@link #collect}, for tasks without a result. */
  void run(Task.Action task);

  /**
   * Declares a cache whose partitions {@code recipe} computes, and runs nothing yet. A partition is
   * computed by the first task that reads it, and again if it is evicted or lost. If its records
   * then differ, all data derived from the cache is recomputed, or the reading stage fails if the
   * driver already has results from the earlier records. The stage may declare no writes.
   */
  <T> Cache<T> cache(Codec<T> codec, StorageLevel level, Task<? extends Iterator<T>> recipe);
}
