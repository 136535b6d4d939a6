package dev.bobbin.job.internal.schedule;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Handles the lost data that one stage's tasks report, and fails a stage that gets no further. */
final class StageLosses {
  /** The lost data that the stage reads only through some cache's recipe. */
  final Set<LineageNode> indirectInputs = new LinkedHashSet<>();

  private final RunnerContext context;
  private final StoredData storage;
  private final Generations generations;
  private final StagePlan stage;
  private final Set<LineageNode> changedCaches = new HashSet<>();
  private final Map<LineageNode, BitSet> lostPartitions = new HashMap<>();
  private int fewestTasksLeft = Integer.MAX_VALUE;
  private int roundsWithoutProgress;

  StageLosses(RunnerContext context, StoredData storage, Generations generations, StagePlan stage) {
    this.context = context;
    this.storage = storage;
    this.generations = generations;
    this.stage = stage;
  }

  /** Handles the losses that ended a round, each of which comes with a task's stack trace. */
  void record(int tasksLeft, Map<BlockGroup, String> lost) {
    boolean progress = tasksLeft < fewestTasksLeft;
    fewestTasksLeft = Math.min(tasksLeft, fewestTasksLeft);
    List<LineageNode> changed = new ArrayList<>();
    for (Map.Entry<BlockGroup, String> loss : lost.entrySet()) {
      LineageNode input = inputOf(loss.getKey(), loss.getValue());
      if (input.changed) {
        generations.cacheChanged(input);
        progress |= changedCaches.add(input);
        changed.add(input);
      } else {
        progress |= recordLoss(input);
      }
    }
    roundsWithoutProgress = progress ? 0 : roundsWithoutProgress + 1;
    if (roundsWithoutProgress >= context.tries()) {
      String traces = String.join("", lost.values());
      throw !changed.isEmpty()
          ? Generations.keepsChanging(changed.get(0))
          : new StageFailedException(
              "'" + stage.name + "' keeps losing the data that it needs. " + traces);
    }
    for (LineageNode cache : changed) {
      String plan = ". It will be made again, with all that was made from it.";
      context.progress().notice(Generations.changeOf(cache) + plan);
    }
  }

  /** Returns whether the loss is new. That is progress, since a task finds only one at a time. */
  private boolean recordLoss(LineageNode input) {
    String text = "'" + stage.name + "' lacks part of " + input + ", which will be made again";
    context.progress().notice(text);
    boolean newInput =
        !stage.reads.contains(input) && !stage.writes.contains(input) && indirectInputs.add(input);
    if (input.is(GroupKind.BROADCAST)) {
      storage.drop(input);
      return newInput;
    }
    BitSet known = lostPartitions.computeIfAbsent(input, key -> new BitSet());
    int before = known.cardinality();
    known.or(RecoveryPlan.absent(context.master(), input, input.producer().allTasks()));
    return newInput || known.cardinality() > before;
  }

  /** Finds and checks the lost data, since a task's own code can report a loss of anything. */
  private LineageNode inputOf(BlockGroup group, String trace) {
    if (group.id() >= 0 && group.id() < context.lineage().nextId()) {
      LineageNode input = context.lineage().get(group.id());
      if (input.group.equals(group)
          && (input.producer == null
              ? input.upload != null
              : input.producer.number < stage.number
                  || (stage.isRecipe() && stage.writes.contains(input)))) {
        return input;
      }
    }
    throw new StageFailedException(
        "'" + stage.name + "' lacks data that no earlier stage made. " + trace);
  }
}
