package dev.bobbin.job.internal.schedule;

import com.google.protobuf.ByteString;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;

/** A stage, or a cache's recipe, as a node of the job's {@link Lineage}. */
public final class StagePlan {
  /** What a stage produces besides shuffles. Unlike those, it cannot be withdrawn. */
  public enum Returns {
    NOTHING,
    RESULTS,
    OUTPUT
  }

  /** Stages are numbered as they are declared, so each comes after those whose data it reads. */
  final int number;

  final String name;
  final int tasks;
  final List<LineageNode> reads;
  final List<LineageNode> writes;
  final Returns returns;
  final Supplier<ByteString> code;
  final Digests resultDigests;

  /** As declared, until a task is seen to write other records than before. */
  boolean deterministic;

  /** Whether the driver has received the stage's results. */
  boolean returned;

  /** The tasks that have succeeded since their inputs last changed. */
  final BitSet finished = new BitSet();

  /** How often each task was started, or a single count for all. */
  private int[] attempts = {0};

  StagePlan(
      int number,
      String name,
      int tasks,
      List<LineageNode> reads,
      List<LineageNode> writes,
      boolean deterministic,
      Returns returns,
      ByteString code,
      LineageFile file) {
    this.number = number;
    this.name = name;
    this.tasks = tasks;
    this.reads = List.copyOf(reads);
    this.writes = List.copyOf(writes);
    this.deterministic = deterministic;
    this.returns = returns;
    this.code = writes.isEmpty() ? () -> code : Io.call(() -> file.store(code));
    resultDigests = new Digests(file, tasks);
  }

  boolean isRecipe() {
    return !writes.isEmpty() && writes.get(0).is(GroupKind.DATASET);
  }

  List<LineageNode> shuffles() {
    return isRecipe() ? List.of() : writes;
  }

  /** Unlinks a stage that writes no shuffle from its inputs, since it never runs again. */
  void unlinkUnlessNeeded() {
    if (writes.isEmpty()) {
      reads.forEach(input -> input.readers.remove(input.readers.lastIndexOf(this)));
    }
  }

  int attemptsOf(int partition) {
    return attempts[attempts.length == tasks ? partition : 0];
  }

  void countAttempt(int partition) {
    if (attempts.length != tasks) {
      int all = attempts[0];
      attempts = new int[tasks];
      Arrays.fill(attempts, all);
    }
    attempts[partition]++;
  }

  /** Replaces equal counts with a single one, to keep the lineage of a long job small. */
  void compactAttempts() {
    int first = attempts[0];
    if (Arrays.stream(attempts).allMatch(count -> count == first)) {
      attempts = new int[] {first};
    }
  }

  BitSet allTasks() {
    BitSet all = new BitSet();
    all.set(0, tasks);
    return all;
  }

  BitSet unfinished() {
    BitSet unfinished = allTasks();
    unfinished.andNot(finished);
    return unfinished;
  }
}
