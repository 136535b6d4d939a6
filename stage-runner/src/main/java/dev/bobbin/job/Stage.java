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
   * whatever order it gets its input. Then a loss costs only the lost maps. Without this promise,
   * all that was made from the stage's shuffles is made again too, so that two generations never
   * mix. A digest of the records shows whether the promise is kept.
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
   * Runs nothing now, and makes the stage the recipe of a cache. A partition is computed by the
   * first task that reads it, and again if it is evicted or lost. If its records then differ, all
   * that was made from the cache is made again, or the stage that reads it fails if the driver has
   * been given results of the earlier ones. The stage may declare no writes.
   */
  <T> Cache<T> cache(Codec<T> codec, StorageLevel level, Task<? extends Iterator<T>> recipe);
}
