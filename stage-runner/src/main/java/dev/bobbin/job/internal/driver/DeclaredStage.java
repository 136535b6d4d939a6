package dev.bobbin.job.internal.driver;

import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.job.Stage;
import dev.bobbin.job.internal.executor.Recipe;
import dev.bobbin.storage.Handle;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Task;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * What has been declared of a stage so far.
 *
 * @param promised whether {@link #deterministic} has been called since a stage was last run. All
 *     declarations that stem from one {@code job.stage} share it.
 */
record DeclaredStage(
    RunningJob job,
    String name,
    int tasks,
    List<Handle> inputs,
    List<Shuffle<?, ?>> shuffles,
    boolean output,
    boolean repeatable,
    AtomicBoolean promised)
    implements Stage {
  DeclaredStage(RunningJob job, String name, int tasks) {
    this(job, name, tasks, List.of(), List.of(), false, false, new AtomicBoolean());
  }

  @Override
  public Stage reads(Handle... data) {
    return derive(
        Stream.concat(inputs.stream(), Stream.of(data)).toList(), shuffles, output, repeatable);
  }

  @Override
  public Stage writes(Shuffle<?, ?>... more) {
    return derive(
        inputs, Stream.concat(shuffles.stream(), Stream.of(more)).toList(), output, repeatable);
  }

  @Override
  public Stage writesOutput() {
    return derive(inputs, shuffles, true, repeatable);
  }

  @Override
  public Stage deterministic() {
    promised.set(true);
    return derive(inputs, shuffles, output, true);
  }

  private Stage derive(
      List<Handle> reads, List<Shuffle<?, ?>> writes, boolean toOutput, boolean same) {
    return new DeclaredStage(job, name, tasks, reads, writes, toOutput, same, promised);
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
    // Every cache is taken to be deterministic, so the promise was for this one.
    promised.set(false);
    return job.cache(this, codec, level, recipe);
  }

  /**
   * Returns whether the stage that is about to run was declared deterministic, even by a call whose
   * result was dropped. Digests catch a promise that is false. Any other dropped declaration fails
   * the task that needs it.
   */
  boolean takePromise() {
    return promised.getAndSet(false) || repeatable;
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
