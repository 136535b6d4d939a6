package dev.bobbin.job.internal.schedule;

import static dev.bobbin.job.internal.schedule.StagePlan.Returns.NOTHING;

import com.google.protobuf.ByteString;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.RecoveryPlan.Step;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import dev.bobbin.storage.DataLostException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;

/**
 * Runs one stage at a time, after recomputing any of its inputs that were lost or freed. It follows
 * a {@link RecoveryPlan} until a task finds more data lost, and then plans again.
 */
public final class StageRunner {
  /** The encoded result of a task's successful attempt. */
  public record Result(int attempt, ByteString value) {}

  private final RunnerContext context;
  private final Launches launches;
  private final ExecutorHealth health;
  private final StoredData storage;
  private final Generations generations;
  private final Map<StagePlan, StageLosses> losses = new HashMap<>();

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
    ObjIntConsumer<Result> collector =
        (result, partition) -> {
          Result replaced = results[partition];
          bytes[0] += result.value().size() - (replaced == null ? 0 : replaced.value().size());
          if (bytes[0] > context.maxResultBytes()) {
            throw new StageFailedException(
                "The results of '%s' take more than the driver's limit of %,d bytes. Write them to the output, or raise %s."
                    .formatted(stage.name, context.maxResultBytes(), Settings.DRIVER_MEMORY.key()));
          }
          results[partition] = result;
        };
    try {
      while (!stage.unfinished().isEmpty()) {
        runRound(restoreInputs(stage), collector);
      }
      generations.returned(stage);
    } finally {
      endCall(stage);
    }
    return List.of(results);
  }

  /** Runs a query of the driver on a shuffle, after recomputing its lost maps. */
  public <T> T inspect(LineageNode shuffle, Supplier<T> query) {
    shuffle.checkReadable("The driver");
    Lineage lineage = context.lineage();
    StagePlan reader =
        lineage.addStage("driver", 1, List.of(shuffle), List.of(), true, NOTHING, ByteString.EMPTY);
    try {
      for (int tries = 1; ; tries++) {
        restoreInputs(reader);
        try {
          return query.get();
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

  public void free(LineageNode node) {
    node.freed = true;
    storage.drop(node);
  }

  private void endCall(StagePlan stage) {
    stage.unlinkUnlessNeeded();
    losses.clear();
    health.dropUnconfirmedFailures();
    storage.dropRestored(node -> false);
  }

  /** Restores the inputs of a stage's unfinished tasks, and returns those tasks. */
  private Step restoreInputs(StagePlan goal) {
    while (true) {
      RecoveryPlan plan = new RecoveryPlan(context.master(), goal, this::indirectInputsOf);
      if (generations.invalidateForRerun(plan.steps())) {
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
          storage.dropRestored(node -> plan.isNeededAfter(step, node));
        }
      }
    }
  }

  /** Runs a step's tasks, and returns whether the rest of the plan is still valid. */
  private boolean runRound(Step step, ObjIntConsumer<Result> results) {
    StagePlan stage = step.stage();
    stage.shuffles().forEach(storage::open);
    if (step.tasks().isEmpty()) {
      return true;
    }
    // The plan allows for changed records only if the stage is not deterministic.
    boolean assumedDeterministic = stage.deterministic;
    BitSet left = (BitSet) step.tasks().clone();
    Set<LineageNode> changed = new LinkedHashSet<>();
    BiConsumer<Launch, TaskSuccess> onSuccess =
        (launch, success) -> {
          int partition = launch.task().getPartition();
          changed.addAll(generations.changesIn(stage, partition, success));
          commit(launch.executor().node(), success.getMapOutputsList());
          stage.finished.set(partition);
          left.clear(partition);
          results.accept(new Result(launch.task().getAttempt(), success.getResult()), partition);
        };
    Map<BlockGroup, String> lost;
    try {
      lost = new TaskRound(context, launches, health, step, onSuccess).run();
    } finally {
      stage.compactAttempts();
      if (!changed.isEmpty()) {
        generations.shufflesChanged(stage, changed);
      }
    }
    if (left.isEmpty()) {
      losses.remove(stage);
    } else {
      losses
          .computeIfAbsent(stage, key -> new StageLosses(context, storage, generations, stage))
          .record(left.cardinality(), lost);
    }
    return left.isEmpty() && (changed.isEmpty() || !assumedDeterministic);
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

  private Set<LineageNode> indirectInputsOf(StagePlan stage) {
    return losses.containsKey(stage) ? losses.get(stage).indirectInputs : Set.of();
  }
}
