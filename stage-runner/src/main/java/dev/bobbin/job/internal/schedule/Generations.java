package dev.bobbin.job.internal.schedule;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.StagePlan.Returns;
import dev.bobbin.protocol.internal.wire.Digest;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps old and new records from being mixed when a task runs again and writes other records.
 *
 * <p>Everything derived from the old records is dropped, including finished tasks of the running
 * stage. If the stage is not declared deterministic, that happens before it runs again. For other
 * stages and for caches, it happens when a digest shows a change. What the driver has received
 * cannot be dropped, so a change to any of its sources fails the stage.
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

  /** Records that the driver has a stage's results, and so has observed all its sources. */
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

  /**
   * Drops all that derives from nondeterministic tasks which these steps run again. Returns whether
   * there were any, in which case the plan is out of date.
   */
  boolean invalidateForRerun(List<RecoveryPlan.Step> steps) {
    List<LineageNode> mayChange = new ArrayList<>();
    for (RecoveryPlan.Step step : steps) {
      StagePlan stage = step.stage();
      if (!stage.deterministic && step.tasks().intersects(stage.finished)) {
        stage.finished.andNot(step.tasks());
        mayChange.addAll(stage.writes);
      }
    }
    downstreamOf(mayChange).forEach(this::drop);
    return !mayChange.isEmpty();
  }

  /**
   * Compares a task's map outputs with its earlier ones, and returns the shuffles that changed.
   *
   * @throws StageFailedException if the driver has received something derived from the old ones
   */
  Set<LineageNode> changesIn(StagePlan stage, int partition, TaskSuccess success) {
    Map<LineageNode, Digest> changed = new LinkedHashMap<>();
    for (int i = 0; i < stage.shuffles().size(); i++) {
      if (!stage.shuffles().get(i).digests().matches(partition, success.getOutputDigests(i))) {
        changed.put(stage.shuffles().get(i), success.getOutputDigests(i));
      }
    }
    if (stage.returns == Returns.RESULTS && !stage.returned && !stage.writes.isEmpty()) {
      stage.resultDigests.put(partition, success.getResultDigest());
    }
    if (changed.isEmpty()) {
      return Set.of();
    }
    String what =
        "Task " + partition + " of '" + stage.name + "' wrote other records when it ran again";
    changed.keySet().forEach(shuffle -> requireUnobserved(what, shuffle.observedBy));
    // An unchanged result, such as a count, is valid for the new records too.
    if (stage.returned
        && stage.returns != Returns.NOTHING
        && (stage.returns == Returns.OUTPUT
            || !stage.resultDigests.matches(partition, success.getResultDigest()))) {
      requireUnobserved(what, stage.name);
    }
    changed.forEach((shuffle, digest) -> shuffle.digests().put(partition, digest));
    return changed.keySet();
  }

  /** Drops all that derives from the shuffles that {@link #changesIn} has returned. */
  void shufflesChanged(StagePlan stage, Collection<LineageNode> shuffles) {
    if (stage.deterministic) {
      stage.deterministic = false;
      progress.notice(
          "'%s' is declared deterministic, but wrote other records when it ran again. All that was made from it will be made again."
              .formatted(stage.name));
    }
    invalidateDownstream(shuffles);
  }

  /**
   * Drops a cache in which a partition has changed, and all that derives from it.
   *
   * @throws StageFailedException if the driver has received something derived from it
   */
  void cacheChanged(LineageNode cache) {
    cache.changed = false;
    requireUnobserved(changeOf(cache), cache.observedBy);
    storage.drop(cache);
    cache.digests().clear();
    invalidateDownstream(List.of(cache));
  }

  /** Returns the failure for a cache that changes every time that it is computed. */
  static StageFailedException keepsChanging(LineageNode cache) {
    return new StageFailedException(
        "%s, time after time. Give it a level that uses the disk, so that it is computed once. %s"
            .formatted(changeOf(cache), ADVICE));
  }

  static String changeOf(LineageNode cache) {
    return "The cache '" + cache.name + "' had other records when it was computed again";
  }

  private void invalidateDownstream(Collection<LineageNode> changed) {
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
    for (LineageNode node; (node = next.poll()) != null; ) {
      for (StagePlan reader : node.readers) {
        if (readers.add(reader)) {
          next.addAll(reader.writes);
        }
      }
    }
    return readers;
  }
}
