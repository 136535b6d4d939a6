package dev.bobbin.job.internal.executor;

import dev.bobbin.task.Task;
import java.io.Serializable;
import java.util.Set;

/**
 * The code that makes each partition of a stage or a cache.
 *
 * @param reads the ids of what it declared; a job numbers all its data from one sequence
 */
public record Recipe<R>(
    String name, int partitions, Set<Integer> reads, ConfigurationChanges settings, Task<R> task)
    implements Serializable {}
