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
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * The declarations made of a stage so far.
 *
 * @param deterministicCalled whether {@link #deterministic} was called since a stage last ran. All
 *     copies that derive from one {@code job.stage} share it.
 */
record DeclaredStage(
    RunningJob job,
    String name,
    int tasks,
    List<Handle> inputs,
    List<Shuffle<?, ?>> shuffles,
    boolean output,
    boolean repeatable,
    AtomicBoolean deterministicCalled)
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
    deterministicCalled.set(true);
    return derive(inputs, shuffles, output, true);
  }

  private Stage derive(
      List<Handle> reads, List<Shuffle<?, ?>> writes, boolean toOutput, boolean isRepeatable) {
    return new DeclaredStage(
        job, name, tasks, reads, writes, toOutput, isRepeatable, deterministicCalled);
  }

  @Override
  public <R> List<R> collect(Task<R> task) {
    return job.run(this, task, true);
  }

  @Override
  public void run(Task.Action action) {
    Task<Boolean> task =
        context -> {
          action.run(context);
          return true;
        };
    job.run(this, task, false);
  }

  @Override
  public <T> Cache<T> cache(
      Codec<T> codec, StorageLevel level, Task<? extends Iterator<T>> recipe) {
    // Caches are always treated as deterministic. Do not let the call carry over to a stage.
    deterministicCalled.set(false);
    return job.cache(this, codec, level, recipe);
  }

  /**
   * Returns whether the stage about to run was declared deterministic, even by a call whose result
   * was discarded. Digests catch a false declaration. Any other discarded declaration fails the
   * task that needs it.
   */
  boolean takeDeterministic() {
    return deterministicCalled.getAndSet(false) || repeatable;
  }

  <R> Recipe<R> recipe(Task<R> task) {
    Set<Integer> reads = inputs.stream().map(Handle::id).collect(toUnmodifiableSet());
    return new Recipe<>(name, tasks, reads, job.changedSettings(), task);
  }
}
