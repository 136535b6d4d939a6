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
 * Lists what must run before a stage can, starting from the nearest data that exists. Each earlier
 * stage appears at most once, with all the tasks that later ones need.
 */
final class RecoveryPlan {
  /**
   * How deeply recipes may nest in one task. In a longer chain of absent caches, one at each such
   * interval is filled by a stage of its own, which bounds the stack.
   */
  static final int MAX_NESTED_RECIPES = 32;

  /**
   * Some tasks of a stage.
   *
   * @param nested whether the stage is a recipe that runs inside the tasks that read its cache
   */
  record Step(StagePlan stage, BitSet tasks, List<LineageNode> inputs, boolean nested) {}

  /** What later stages need of one stage. */
  private static final class Need {
    final BitSet tasks = new BitSet();

    /** For a recipe: how deeply it would be nested, counting itself. */
    int depth;

    /** For a recipe: the number of the last stage that it would run within. */
    int lastReader;
  }

  private final MasterState master;
  private final NavigableMap<StagePlan, Need> needs =
      new TreeMap<>(comparingInt(stage -> stage.number));
  private final Deque<Step> steps = new ArrayDeque<>();
  private final Map<LineageNode, Integer> lastReaders = new HashMap<>();

  /** {@code indirectInputs} gives the data that a stage's tasks lacked but do not declare. */
  RecoveryPlan(
      MasterState master, StagePlan goal, Function<StagePlan, Set<LineageNode>> indirectInputs) {
    this.master = master;
    needOf(goal).tasks.or(goal.unfinished());
    // Go latest first, so that all needs of a stage are known when it is reached.
    for (Map.Entry<StagePlan, Need> next; (next = needs.pollLastEntry()) != null; ) {
      StagePlan stage = next.getKey();
      Need need = next.getValue();
      boolean nested = stage.isRecipe() && need.depth <= MAX_NESTED_RECIPES;
      int reader = nested ? need.lastReader : stage.number;
      List<LineageNode> inputs = new ArrayList<>(stage.reads);
      for (LineageNode input : stage.reads) {
        boolean aligned = input.is(GroupKind.DATASET) && input.producer().tasks == stage.tasks;
        // Assume that a task reads its own partition. If it reads another, it reports any loss.
        require(input, aligned ? need.tasks : null, reader, nested ? need.depth + 1 : 1);
      }
      for (LineageNode input : indirectInputs.apply(stage)) {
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

  boolean isNeededAfter(Step step, LineageNode input) {
    return lastReaders.getOrDefault(input, -1) > step.stage().number;
  }

  /** Adds the absent partitions of an input to the needs. Null stands for all partitions. */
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
  static BitSet absent(MasterState master, LineageNode input, BitSet partitions) {
    BitSet absent = (BitSet) partitions.clone();
    if (input.is(GroupKind.DATASET)) {
      partitions.stream()
          .filter(i -> !master.locationsOf(new BlockId.Partition(input.group.id(), i)).isEmpty())
          .forEach(absent::clear);
    } else if (input.stored) {
      absent.and(master.missingMaps(input.group.id()));
    }
    return absent;
  }

  private Need needOf(StagePlan stage) {
    return needs.computeIfAbsent(stage, key -> new Need());
  }
}
