package dev.bobbin.executor.internal.task;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.task.Cache;
import java.util.Iterator;

/** A cache carries its recipe, so that any task that misses a partition can make it. */
public record CacheHandle<T>(
    int id, Codec<T> codec, StorageLevel level, Recipe<? extends Iterator<T>> recipe)
    implements Cache<T> {
  @Override
  public int partitions() {
    return recipe.partitions();
  }
}
