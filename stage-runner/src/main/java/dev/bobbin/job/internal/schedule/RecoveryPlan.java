package dev.bobbin.job.internal.schedule;

import static java.util.Comparator.comparingInt;

import dev.bobbin.block.BlockId;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What must run before a stage can, from the nearest data that exists. Each earlier stage is in it
 * at most once, with all the tasks that later ones need of it.
 */
final class RecoveryPlan {
  /**
   * How many recipes may run within each other in one task. In a longer chain of absent caches,
   * every so many is filled by a stage of its own.
   */
  static final int MAX_NESTED_RECIPES = 32;

  /**
   * Some tasks of a stage.
   *
   * @param nested whether it is a recipe that is left to the tasks that read its cache
   */
  record Step(StagePlan stage, BitSet tasks, List<LineageNode> inputs, boolean nested) {}

  /** What later stages need of one stage. */
  private static final class Need {
    final BitSet tasks = new BitSet();

    /** For a recipe: how many recipes it would run within, itself included. */
    int depth;

    /** For a recipe: the number of the last stage that it would run within. */
    int lastReader;
  }

  private final MasterState master;
  private final NavigableMap<StagePlan, Need> needs =
      new TreeMap<>(comparingInt(stage -> stage.number));
  private final Deque<Step> steps = new ArrayDeque<>();
  private final Map<LineageNode, Integer> lastReaders = new HashMap<>();

  /** {@code missed} gives what a stage's tasks were seen to lack beyond what it declares. */
  RecoveryPlan(MasterState master, StagePlan goal, Function<StagePlan, Set<LineageNode>> missed) {
    this.master = master;
    needOf(goal).tasks.or(goal.unfinished());
    // Latest first, so that all that is needed of a stage is known when its turn comes.
    for (Map.Entry<StagePlan, Need> next; (next = needs.pollLastEntry()) != null; ) {
      StagePlan stage = next.getKey();
      Need need = next.getValue();
      boolean nested = stage.isRecipe() && need.depth <= MAX_NESTED_RECIPES;
      int reader = nested ? need.lastReader : stage.number;
      List<LineageNode> inputs = new ArrayList<>(stage.reads);
      for (LineageNode input : stage.reads) {
        boolean aligned = input.is(GroupKind.DATASET) && input.producer().tasks == stage.tasks;
        // A task that reads another partition than its own reports what that lacks.
        require(input, aligned ? need.tasks : null, reader, nested ? need.depth + 1 : 1);
      }
      for (LineageNode input : missed.apply(stage)) {
        inputs.add(input);
        require(input, null, reader, MAX_NESTED_RECIPES + 1);
      }
      steps.addFirst(new Step(stage, need.tasks, inputs, nested));
    }
  }

  /** Returns the steps in order. The last is the goal. */
  List<Step> steps() {
    return List.copyOf(steps);
  }

  /** Returns whether a step after this one reads some data. */
  boolean isNeededAfter(Step step, LineageNode data) {
    return lastReaders.getOrDefault(data, -1) > step.stage().number;
  }

  /** Without {@code partitions}, all are read. */
  private void require(LineageNode input, @Nullable BitSet partitions, int reader, int depth) {
    lastReaders.merge(input, reader, Math::max);
    if (input.is(GroupKind.BROADCAST)) {
      return;
    }
    BitSet absent =
        absent(master, input, partitions == null ? input.producer().allTasks() : partitions);
    // A shuffle of no maps has to be registered all the same.
    if (!absent.isEmpty() || (input.is(GroupKind.SHUFFLE) && !input.stored)) {
      Need need = needOf(input.producer());
      need.tasks.or(absent);
      need.depth = Math.max(need.depth, depth);
      need.lastReader = Math.max(need.lastReader, reader);
    }
  }

  /** Returns which of these maps of a shuffle, or partitions of a cache, are stored nowhere. */
  static BitSet absent(MasterState master, LineageNode data, BitSet partitions) {
    BitSet absent = (BitSet) partitions.clone();
    if (data.is(GroupKind.DATASET)) {
      partitions.stream()
          .filter(
              partition ->
                  !master.locationsOf(new BlockId.Partition(data.group.id(), partition)).isEmpty())
          .forEach(absent::clear);
    } else if (data.stored) {
      absent.and(master.missingMaps(data.group.id()));
    }
    return absent;
  }

  private Need needOf(StagePlan stage) {
    return needs.computeIfAbsent(stage, same -> new Need());
  }
}
