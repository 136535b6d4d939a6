package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.storage.DataLostException;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;

/**
 * Runs one stage at a time, and first makes again whatever it needs that is lost or freed, from the
 * nearest data that exists.
 *
 * <p>A task that runs again may write other records than before, unless its stage is deterministic.
 * So before it does, everything downstream is dropped, the results of the stage that is running
 * included.
 */
public final class StageRunner {
  private final RunnerContext context;
  private final MasterState master;

  /**
   * Freed output of stages that are not deterministic, which a recovery has brought back. It stays
   * until the driver's call ends: making it again for a second reader would drop the first, and so
   * on for ever.
   */
  private final Set<Data> irreplaceable = new LinkedHashSet<>();

  public StageRunner(RunnerContext context) {
    this.context = context;
    this.master = context.master();
  }

  /** Returns the encoded result of each task. */
  public List<ByteString> run(StagePlan stage) {
    ByteString[] results = new ByteString[stage.tasks];
    long[] bytes = {0};
    try {
      complete(
          stage,
          () -> {
            BitSet unfinished = stage.allTasks();
            unfinished.andNot(stage.finished);
            return unfinished;
          },
          (result, partition) -> {
            bytes[0] +=
                result.size() - (results[partition] == null ? 0 : results[partition].size());
            if (bytes[0] > context.maxResultBytes()) {
              throw new StageFailedException(
                  "The results of '%s' take more than the driver's limit of %,d bytes. Write them to the output, or raise %s."
                      .formatted(
                          stage.name, context.maxResultBytes(), Settings.DRIVER_MEMORY.key()));
            }
            results[partition] = result;
          });
    } finally {
      stage.leaveLineageUnlessNeeded();
      dropIrreplaceable();
    }
    return List.of(results);
  }

  /** Looks at a shuffle from the driver, having made again whatever of it is lost. */
  public <T> T inspect(Data shuffle, Supplier<T> look) {
    shuffle.checkReadable("The driver");
    try {
      for (int tries = 1; ; tries++) {
        restore(shuffle);
        try {
          return look.get();
        } catch (DataLostException e) {
          if (tries >= context.tries()) {
            throw e;
          }
        }
      }
    } finally {
      dropIrreplaceable();
    }
  }

  public void free(Data data) {
    data.freed = true;
    drop(data);
  }

  private void complete(
      StagePlan stage, Supplier<BitSet> missing, ObjIntConsumer<ByteString> results) {
    Set<Data> touched = stage.touched();
    touched.forEach(data -> data.users++);
    try {
      Map<BlockGroup, String> lost = Map.of();
      int fewestMissing = Integer.MAX_VALUE;
      int fruitless = 0;
      while (!missing.get().isEmpty()) {
        // Making one input again can drop another, so look until nothing is amiss.
        Set<BlockGroup> suspects = lost.keySet();
        while (restoreInputs(stage, missing.get(), new HashSet<>())
            || touched.stream().anyMatch(data -> suspects.contains(data.group) && restore(data))) {}
        lost = runRound(stage, touched, missing.get(), results);
        int left = missing.get().cardinality();
        fruitless = left < fewestMissing ? 0 : fruitless + 1;
        fewestMissing = Math.min(left, fewestMissing);
        if (fruitless >= context.tries()) {
          throw new StageFailedException(
              "'"
                  + stage.name
                  + "' keeps losing the data that it needs. "
                  + String.join("", lost.values()));
        }
        noteLosses(stage, touched, lost);
      }
    } finally {
      for (Data data : touched) {
        if (--data.users == 0 && data.freed) {
          if (data.is(GroupKind.SHUFFLE) && !data.producer().deterministic) {
            irreplaceable.add(data);
          } else {
            drop(data);
          }
        }
      }
    }
  }

  private Map<BlockGroup, String> runRound(
      StagePlan stage, Set<Data> touched, BitSet tasks, ObjIntConsumer<ByteString> results) {
    if (!stage.deterministic && tasks.intersects(stage.finished)) {
      dropDownstreamOf(stage);
    }
    stage.writes.forEach(this::missingMaps);
    touched.stream()
        .filter(data -> data.is(GroupKind.DATASET))
        .forEach(cache -> cache.stored = true);
    return new TaskRound(context, stage, results).run(tasks);
  }

  private void noteLosses(StagePlan stage, Set<Data> touched, Map<BlockGroup, String> lost) {
    for (Data data : touched) {
      if (lost.containsKey(data.group)) {
        context
            .progress()
            .notice(
                "'" + stage.name + "' lacks part of " + data.name + ", which will be made again");
        if (data.is(GroupKind.BROADCAST)) {
          drop(data);
        }
      }
    }
  }

  /**
   * Makes again one thing that these tasks will read, and returns false if there is none to make.
   */
  private boolean restoreInputs(StagePlan reader, BitSet tasks, Set<Data> seen) {
    for (Data input : reader.reads) {
      if (input.is(GroupKind.DATASET)) {
        // A task that reads another partition than its own reports what that lacks.
        StagePlan recipe = input.producer();
        BitSet absent = new BitSet();
        (recipe.tasks == reader.tasks ? tasks : recipe.allTasks())
            .stream()
                .filter(
                    partition ->
                        master
                            .placesOf(new BlockId.Partition(input.group.id(), partition))
                            .isEmpty())
                .forEach(absent::set);
        if (!absent.isEmpty() && seen.add(input) && restoreInputs(recipe, absent, seen)) {
          return true;
        }
      } else if (restore(input)) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether there was anything to do. Caches are left to the tasks that read them. */
  private boolean restore(Data data) {
    if (data.is(GroupKind.BROADCAST) && !data.stored) {
      requireNonNull(data.upload).run();
      data.stored = true;
      return true;
    } else if (data.is(GroupKind.SHUFFLE) && !missingMaps(data).isEmpty()) {
      complete(data.producer(), () -> missingMaps(data), (result, partition) -> {});
      return true;
    }
    return false;
  }

  private BitSet missingMaps(Data shuffle) {
    master.registerShuffle(shuffle.group.id(), shuffle.producer().tasks);
    shuffle.stored = true;
    return master.missingMaps(shuffle.group.id());
  }

  private void dropDownstreamOf(StagePlan origin) {
    Set<StagePlan> seen = new HashSet<>();
    Deque<Data> changed = new ArrayDeque<>(origin.writes);
    for (Data data; (data = changed.poll()) != null; ) {
      for (StagePlan reader : data.readers) {
        if (seen.add(reader)) {
          reader.finished.clear();
          reader.writes.forEach(this::drop);
          changed.addAll(reader.writes);
        }
      }
    }
  }

  private void dropIrreplaceable() {
    irreplaceable.forEach(this::drop);
    irreplaceable.clear();
  }

  private void drop(Data data) {
    if (data.stored) {
      data.stored = false;
      context.cluster().remove(data.group);
    }
  }
}
