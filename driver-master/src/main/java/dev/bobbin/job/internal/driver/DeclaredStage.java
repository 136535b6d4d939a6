package dev.bobbin.job.internal.driver;

import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.task.Recipe;
import dev.bobbin.job.Stage;
import dev.bobbin.storage.Handle;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Task;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/** What has been declared of a stage so far. */
record DeclaredStage(
    RunningJob job,
    String name,
    int tasks,
    List<Handle> inputs,
    List<Shuffle<?, ?>> shuffles,
    boolean output,
    boolean repeatable)
    implements Stage {
  @Override
  public Stage reads(Handle... data) {
    return new DeclaredStage(
        job,
        name,
        tasks,
        Stream.concat(inputs.stream(), Stream.of(data)).toList(),
        shuffles,
        output,
        repeatable);
  }

  @Override
  public Stage writes(Shuffle<?, ?>... more) {
    return new DeclaredStage(
        job,
        name,
        tasks,
        inputs,
        Stream.concat(shuffles.stream(), Stream.of(more)).toList(),
        output,
        repeatable);
  }

  @Override
  public Stage writesOutput() {
    return new DeclaredStage(job, name, tasks, inputs, shuffles, true, repeatable);
  }

  @Override
  public Stage deterministic() {
    return new DeclaredStage(job, name, tasks, inputs, shuffles, output, true);
  }

  @Override
  public <R> List<R> collect(Task<R> task) {
    return job.run(this, task);
  }

  @Override
  public void run(Task.Action action) {
    collect(
        task -> {
          action.run(task);
          return true;
        });
  }

  @Override
  public <T> Cache<T> cache(
      Codec<T> codec, StorageLevel level, Task<? extends Iterator<T>> recipe) {
    return job.cache(this, codec, level, recipe);
  }

  <R> Recipe<R> recipe(Task<R> task) {
    return new Recipe<>(
        name,
        tasks,
        inputs.stream().map(Handle::id).collect(toUnmodifiableSet()),
        job.changedSettings(),
        task);
  }
}
