package dev.bobbin.job.internal.executor;

import dev.bobbin.task.Task;
import java.io.Serializable;
import java.util.Set;

/**
 * The code that computes each partition of a stage or a cache.
 *
 * @param reads the ids of its declared inputs, which are unique across all kinds of data
 */
public record Recipe<R>(
    String name, int partitions, Set<Integer> reads, ConfigurationChanges settings, Task<R> task)
    implements Serializable {}
