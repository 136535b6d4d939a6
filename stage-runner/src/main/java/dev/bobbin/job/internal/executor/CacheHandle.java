package dev.bobbin.job.internal.executor;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.task.Cache;

/**
 * Identifies a cache. A task that misses a partition gets the recipe from the driver, so that a
 * task's size does not grow with the lineage behind it.
 */
public record CacheHandle<T>(
    int id, String name, int partitions, Codec<T> codec, StorageLevel level) implements Cache<T> {}
