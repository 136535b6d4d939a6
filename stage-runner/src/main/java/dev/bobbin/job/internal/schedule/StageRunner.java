package dev.bobbin.job.internal.schedule;

import com.google.protobuf.ByteString;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.RecoveryPlan.Step;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.storage.DataLostException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;

/**
 * Runs one stage at a time, and first makes again whatever it needs that is lost or freed. It
 * follows a {@link RecoveryPlan} until a task finds more data lost, and then plans anew.
 */
public final class StageRunner {
  /** The encoded result of the attempt of a task that counts. */
  public record Result(int attempt, ByteString value) {}

  /** How one stage has fared during the driver's present call. */
  private static final class Setbacks {
    /** What its tasks found lost that the stage itself does not read, but some recipe does. */
    final Set<LineageNode> missed = new LinkedHashSet<>();

    final Set<LineageNode> changed = new HashSet<>();
    final Map<LineageNode, BitSet> lostPartitions = new HashMap<>();
    int fewestLeft = Integer.MAX_VALUE;
    int fruitlessRounds;

    /** Returns whether any of these partitions is lost for the first time. */
    boolean addLost(LineageNode data, BitSet partitions) {
      BitSet known = lostPartitions.computeIfAbsent(data, same -> new BitSet());
      int before = known.cardinality();
      known.or(partitions);
      return known.cardinality() > before;
    }
  }

  private final RunnerContext context;
  private final Launches launches;
  private final ExecutorHealth health;
  private final StoredData storage;
  private final Generations generations;
  private final Map<StagePlan, Setbacks> setbacks = new HashMap<>();

  public StageRunner(RunnerContext context) {
    this.context = context;
    launches = new Launches(context.cluster());
    health = new ExecutorHealth(context.cluster());
    storage = new StoredData(context);
    generations = new Generations(storage, context.progress());
  }

  public List<Result> run(StagePlan stage) {
    Result[] results = new Result[stage.tasks];
    long[] bytes = {0};
    ObjIntConsumer<Result> keep =
        (result, partition) -> {
          bytes[0] +=
              result.value().size()
                  - (results[partition] == null ? 0 : results[partition].value().size());
          if (bytes[0] > context.maxResultBytes()) {
            throw new StageFailedException(
                "The results of '%s' take more than the driver's limit of %,d bytes. Write them to the output, or raise %s."
                    .formatted(stage.name, context.maxResultBytes(), Settings.DRIVER_MEMORY.key()));
          }
          results[partition] = result;
        };
    try {
      while (!stage.unfinished().isEmpty()) {
        runRound(restoreInputs(stage), keep);
      }
      generations.returned(stage);
    } finally {
      endCall(stage);
    }
    return List.of(results);
  }

  /** Looks at a shuffle from the driver, having made again whatever of it is lost. */
  public <T> T inspect(LineageNode shuffle, Supplier<T> look) {
    shuffle.checkReadable("The driver");
    StagePlan reader =
        context
            .lineage()
            .addStage(
                "driver",
                1,
                List.of(shuffle),
                List.of(),
                true,
                StagePlan.Returns.NOTHING,
                ByteString.EMPTY);
    try {
      for (int tries = 1; ; tries++) {
        restoreInputs(reader);
        try {
          return look.get();
        } catch (DataLostException e) {
          if (tries >= context.tries()) {
            throw e;
          }
        }
      }
    } finally {
      endCall(reader);
    }
  }

  public void free(LineageNode data) {
    data.freed = true;
    storage.drop(data);
  }

  private void endCall(StagePlan stage) {
    stage.leaveLineageUnlessNeeded();
    setbacks.clear();
    health.dropSuspicions();
    storage.dropRevived(data -> false);
  }

  /** Runs all that a stage's unfinished tasks need, and returns those. */
  private Step restoreInputs(StagePlan goal) {
    while (true) {
      RecoveryPlan plan =
          new RecoveryPlan(
              context.master(),
              goal,
              stage -> setbacks.containsKey(stage) ? setbacksOf(stage).missed : Set.of());
      if (generations.makeWayFor(plan.steps())) {
        continue;
      }
      for (Step step : plan.steps()) {
        step.inputs().stream()
            .filter(input -> input.is(GroupKind.BROADCAST))
            .forEach(storage::open);
        if (step.stage().equals(goal)) {
          return step;
        } else if (!step.nested()) {
          if (!runRound(step, (result, partition) -> {})) {
            break;
          }
          storage.dropRevived(data -> plan.isNeededAfter(step, data));
        }
      }
    }
  }

  /** Returns whether the plan still holds. */
  private boolean runRound(Step step, ObjIntConsumer<Result> results) {
    StagePlan stage = step.stage();
    stage.shuffles().forEach(storage::open);
    if (step.tasks().isEmpty()) {
      return true;
    }
    // The plan has allowed for a change only if the stage is not deterministic.
    boolean trusted = stage.deterministic;
    BitSet left = (BitSet) step.tasks().clone();
    Set<LineageNode> changed = new LinkedHashSet<>();
    Map<BlockGroup, String> lost;
    try {
      lost =
          new TaskRound(
                  context,
                  launches,
                  health,
                  stage,
                  (launch, success) -> {
                    int partition = launch.task().getPartition();
                    changed.addAll(generations.changesIn(stage, partition, success));
                    commit(launch.executor().node(), success.getMapOutputsList());
                    stage.finished.set(partition);
                    left.clear(partition);
                    results.accept(
                        new Result(launch.task().getAttempt(), success.getResult()), partition);
                  })
              .run(step.tasks());
    } finally {
      stage.compactAttempts();
      if (!changed.isEmpty()) {
        generations.shufflesChanged(stage, changed);
      }
    }
    if (left.isEmpty()) {
      setbacks.remove(stage);
    } else {
      noteLosses(stage, left.cardinality(), lost);
    }
    return left.isEmpty() && (changed.isEmpty() || !trusted);
  }

  /**
   * Commits the map outputs of a task. If it has run before, all its earlier outputs are withdrawn,
   * lost or not, so that readers never get some from each attempt.
   */
  private void commit(NodeId node, List<MapOutput> outputs) {
    List<StoredOutput> earlier = new ArrayList<>();
    for (MapOutput output : outputs) {
      earlier.addAll(context.master().withdraw(output.getShuffle(), output.getMap()));
      context.master().commit(node, output);
    }
    earlier.forEach(context.cluster()::discard);
  }

  private void noteLosses(StagePlan stage, int tasksLeft, Map<BlockGroup, String> lost) {
    Setbacks soFar = setbacksOf(stage);
    boolean progress = tasksLeft < soFar.fewestLeft;
    soFar.fewestLeft = Math.min(tasksLeft, soFar.fewestLeft);
    for (BlockGroup group : lost.keySet()) {
      LineageNode data = inputOf(stage, group, lost);
      if (data.changed) {
        boolean first = soFar.changed.add(data);
        generations.cacheChanged(
            data, !first && !progress && soFar.fruitlessRounds + 1 >= context.tries());
        progress |= first;
        continue;
      }
      context
          .progress()
          .notice("'" + stage.name + "' lacks part of " + data + ", which will be made again");
      progress |=
          !stage.reads.contains(data) && !stage.writes.contains(data) && soFar.missed.add(data);
      if (data.is(GroupKind.BROADCAST)) {
        storage.drop(data);
      } else {
        // A task finds only one damaged block at a time, so each new one is a step forward.
        progress |=
            soFar.addLost(
                data, RecoveryPlan.absent(context.master(), data, data.producer().allTasks()));
      }
    }
    soFar.fruitlessRounds = progress ? 0 : soFar.fruitlessRounds + 1;
    if (soFar.fruitlessRounds >= context.tries()) {
      throw new StageFailedException(
          "'"
              + stage.name
              + "' keeps losing the data that it needs. "
              + String.join("", lost.values()));
    }
  }

  /** A task's own code can throw a {@link DataLostException} about anything. */
  private LineageNode inputOf(StagePlan stage, BlockGroup group, Map<BlockGroup, String> lost) {
    if (group.id() >= 0 && group.id() < context.lineage().nextId()) {
      LineageNode data = context.lineage().get(group.id());
      if (data.group.equals(group)
          && (data.producer == null
              ? data.upload != null
              : data.producer.number < stage.number
                  || (stage.isRecipe() && stage.writes.contains(data)))) {
        return data;
      }
    }
    throw new StageFailedException(
        "'" + stage.name + "' lacks data that no earlier stage made. " + lost.get(group));
  }

  private Setbacks setbacksOf(StagePlan stage) {
    return setbacks.computeIfAbsent(stage, same -> new Setbacks());
  }
}
