package dev.bobbin.job.internal.schedule;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.StagePlan.Returns;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps two generations of data from meeting, when a task that runs again writes other records.
 *
 * <p>Everything made from the earlier generation is dropped, the finished tasks of the stage that
 * is running included. For a stage that is not declared deterministic that happens before it runs
 * again, and for any other, or a cache, once a digest shows a change. What the driver has been
 * given cannot be dropped, so a change to anything that it came from fails the stage.
 */
final class Generations {
  private static final String ADVICE =
      "Make it repeatable: seed random numbers with task.partition(), and sort records before you number them, pick among them,"
          + " put them in an array, or add up doubles that cancel out (docs/writing-an-application.md).";

  private final StoredData storage;
  private final Progress progress;

  Generations(StoredData storage, Progress progress) {
    this.storage = storage;
    this.progress = progress;
  }

  /** Notes that a stage's call returns. */
  void returned(StagePlan stage) {
    stage.returned = true;
    Deque<LineageNode> inputs =
        new ArrayDeque<>(stage.returns == Returns.NOTHING ? List.of() : stage.reads);
    for (LineageNode input; (input = inputs.poll()) != null; ) {
      if (input.observedBy == null && input.producer != null) {
        input.observedBy = stage.name;
        inputs.addAll(input.producer.reads);
      }
    }
  }

  /** Drops what these steps might contradict. Returns whether they must then be planned anew. */
  boolean makeWayFor(List<RecoveryPlan.Step> steps) {
    List<LineageNode> doubtful = new ArrayList<>();
    for (RecoveryPlan.Step step : steps) {
      StagePlan stage = step.stage();
      if (!stage.deterministic && step.tasks().intersects(stage.finished)) {
        stage.finished.andNot(step.tasks());
        doubtful.addAll(stage.writes);
      }
    }
    downstreamOf(doubtful).forEach(this::drop);
    return !doubtful.isEmpty();
  }

  /**
   * Compares a task's map outputs with its earlier ones, and returns those that have changed.
   *
   * @throws StageFailedException if the driver was given something that they contradict
   */
  List<LineageNode> changesIn(StagePlan stage, int partition, TaskSuccess success) {
    List<LineageNode> changed = new ArrayList<>();
    for (int i = 0; i < stage.shuffles().size(); i++) {
      if (!stage.shuffles().get(i).digests().matches(partition, success.getOutputDigests(i))) {
        changed.add(stage.shuffles().get(i));
      }
    }
    if (stage.returns == Returns.RESULTS && !stage.returned && !stage.writes.isEmpty()) {
      stage.resultDigests.put(partition, success.getResultDigest());
    }
    String what =
        "Task " + partition + " of '" + stage.name + "' wrote other records when it ran again";
    changed.forEach(shuffle -> requireUnobserved(what, shuffle.observedBy));
    // A result that comes out the same, such as a count, holds for the new records too.
    if (!changed.isEmpty()
        && stage.returned
        && stage.returns != Returns.NOTHING
        && (stage.returns == Returns.OUTPUT
            || !stage.resultDigests.matches(partition, success.getResultDigest()))) {
      requireUnobserved(what, stage.name);
    }
    for (int i = 0; i < stage.shuffles().size(); i++) {
      if (changed.contains(stage.shuffles().get(i))) {
        stage.shuffles().get(i).digests().put(partition, success.getOutputDigests(i));
      }
    }
    return changed;
  }

  /** Drops all that was made from shuffles that {@link #changesIn} has named. */
  void shufflesChanged(StagePlan stage, Collection<LineageNode> shuffles) {
    if (stage.deterministic) {
      stage.deterministic = false;
      progress.notice(
          "'%s' is declared deterministic, but wrote other records when it ran again. All that was made from it will be made again."
              .formatted(stage.name));
    }
    startAnew(shuffles);
  }

  /**
   * Drops a cache of which a partition has changed, and all that was made from it.
   *
   * @param tooOften whether making it again has been tried often enough
   * @throws StageFailedException if so, or if the driver was given something that came from it
   */
  void cacheChanged(LineageNode cache, boolean tooOften) {
    cache.changed = false;
    String what = "The cache '" + cache.name + "' had other records when it was computed again";
    requireUnobserved(what, cache.observedBy);
    if (tooOften) {
      throw new StageFailedException(
          what
              + ", time after time. Give it a level that uses the disk, so that it is computed once. "
              + ADVICE);
    }
    progress.notice(what + ". It will be made again, with all that was made from it.");
    storage.drop(cache);
    cache.digests().clear();
    startAnew(List.of(cache));
  }

  private void startAnew(Collection<LineageNode> changed) {
    for (StagePlan reader : downstreamOf(changed)) {
      drop(reader);
      reader.writes.forEach(output -> output.digests().clear());
    }
  }

  private void drop(StagePlan reader) {
    reader.finished.clear();
    reader.writes.forEach(storage::drop);
  }

  private static void requireUnobserved(String change, @Nullable String observer) {
    if (observer != null) {
      throw new StageFailedException(
          "%s, and what '%s' has already returned came from the earlier ones. %s"
              .formatted(change, observer, ADVICE));
    }
  }

  private static Set<StagePlan> downstreamOf(Collection<LineageNode> origins) {
    Set<StagePlan> readers = new LinkedHashSet<>();
    Deque<LineageNode> next = new ArrayDeque<>(origins);
    for (LineageNode data; (data = next.poll()) != null; ) {
      for (StagePlan reader : data.readers) {
        if (readers.add(reader)) {
          next.addAll(reader.writes);
        }
      }
    }
    return readers;
  }
}
