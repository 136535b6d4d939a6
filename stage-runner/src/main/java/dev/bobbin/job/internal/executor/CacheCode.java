package dev.bobbin.job.internal.executor;

import com.google.protobuf.ByteString;
import dev.bobbin.task.Task;
import dev.bobbin.task.TaskContext;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/** The recipe of a cache. Run as a task, it stores the partition with the task's number. */
public record CacheCode<T>(CacheHandle<T> cache, Recipe<? extends Iterator<T>> recipe)
    implements Task<Boolean> {
  /** Returns the stage that fills the cache. */
  public ByteString serialize() {
    Set<Integer> reads = Set.of(cache.id());
    Recipe<Boolean> fill =
        new Recipe<>(cache.name(), cache.partitions(), reads, ConfigurationChanges.NONE, this);
    return new StageCode(fill, List.of(), null).serialize();
  }

  @SuppressWarnings("unchecked") // An id has one type of record.
  static <T> Recipe<? extends Iterator<T>> recipeIn(ByteString stage)
      throws IOException, ClassNotFoundException {
    return ((CacheCode<T>) StageCode.deserialize(stage).recipe().task()).recipe();
  }

  @Override
  public Boolean run(TaskContext task) {
    task.read(cache).close();
    return true;
  }
}
