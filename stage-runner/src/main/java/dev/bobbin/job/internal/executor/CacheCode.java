package dev.bobbin.job.internal.executor;

import com.google.protobuf.ByteString;
import dev.bobbin.task.Task;
import dev.bobbin.task.TaskContext;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/** The recipe of a cache. Run as a task, it has the partition of that number stored. */
public record CacheCode<T>(CacheHandle<T> cache, Recipe<? extends Iterator<T>> recipe)
    implements Task<Boolean> {
  /** Returns the stage that fills the cache. */
  public ByteString serialize() {
    return new StageCode(
            new Recipe<>(
                cache.name(),
                cache.partitions(),
                Set.of(cache.id()),
                ConfigurationChanges.NONE,
                this),
            List.of(),
            null)
        .serialize();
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
