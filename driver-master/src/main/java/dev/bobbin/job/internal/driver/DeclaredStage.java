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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What has been declared of a stage so far.
 *
 * @param unused the declarations made from this one that have been neither run nor added to
 * @param onUse takes this one off the list of the one that it was made from
 */
record DeclaredStage(
    RunningJob job,
    String name,
    int tasks,
    List<Handle> inputs,
    List<Shuffle<?, ?>> shuffles,
    boolean output,
    boolean repeatable,
    Map<Object, String> unused,
    Runnable onUse)
    implements Stage {
  DeclaredStage(RunningJob job, String name, int tasks) {
    this(job, name, tasks, List.of(), List.of(), false, false, new LinkedHashMap<>(), () -> {});
  }

  @Override
  public Stage reads(Handle... data) {
    return derive(
        "reads(...)",
        Stream.concat(inputs.stream(), Stream.of(data)).toList(),
        shuffles,
        output,
        repeatable);
  }

  @Override
  public Stage writes(Shuffle<?, ?>... more) {
    return derive(
        "writes(...)",
        inputs,
        Stream.concat(shuffles.stream(), Stream.of(more)).toList(),
        output,
        repeatable);
  }

  @Override
  public Stage writesOutput() {
    return derive("writesOutput()", inputs, shuffles, true, repeatable);
  }

  @Override
  public Stage deterministic() {
    return derive("deterministic()", inputs, shuffles, output, true);
  }

  private Stage derive(
      String call, List<Handle> reads, List<Shuffle<?, ?>> writes, boolean toOutput, boolean same) {
    Object key = new Object();
    unused.put(key, call);
    onUse.run();
    return new DeclaredStage(
        job,
        name,
        tasks,
        reads,
        writes,
        toOutput,
        same,
        new LinkedHashMap<>(),
        () -> unused.remove(key));
  }

  @Override
  public <R> List<R> collect(Task<R> task) {
    return job.run(this, task, true);
  }

  @Override
  public void run(Task.Action action) {
    job.run(
        this,
        task -> {
          action.run(task);
          return true;
        },
        false);
  }

  @Override
  public <T> Cache<T> cache(
      Codec<T> codec, StorageLevel level, Task<? extends Iterator<T>> recipe) {
    return job.cache(this, codec, level, recipe);
  }

  <R> Recipe<R> recipe(Task<R> task) {
    onUse.run();
    if (!unused.isEmpty()) {
      throw new IllegalStateException(
          "The result of %s on '%s' was dropped. A stage's declaration is immutable: go on with what that call returns."
              .formatted(unused.values().iterator().next(), name));
    }
    return new Recipe<>(
        name,
        tasks,
        inputs.stream().map(Handle::id).collect(toUnmodifiableSet()),
        job.changedSettings(),
        task);
  }
}
