package dev.bobbin.job.internal.schedule;

import com.google.protobuf.ByteString;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A stage, or a cache's recipe, as a node of the job's lineage. */
public final class StagePlan {
  final String name;
  final int tasks;
  final List<Data> reads;
  final List<Data> writes;
  final boolean deterministic;
  final ByteString code;

  /** The tasks whose present generation of output has been seen. */
  final BitSet finished = new BitSet();

  private final int[] attempts;

  /**
   * Enters the stage in the lineage.
   *
   * @param code empty for a cache's recipe, which travels inside the stages that read the cache
   */
  public StagePlan(
      String name,
      int tasks,
      List<Data> reads,
      List<Data> writes,
      boolean deterministic,
      ByteString code) {
    reads.forEach(input -> input.checkReadable("'" + name + "'"));
    for (Data output : writes) {
      if (output.producer != null) {
        throw new IllegalArgumentException(
            "'"
                + name
                + "' writes "
                + output.name
                + ", which '"
                + output.producer.name
                + "' has written already");
      }
    }
    this.name = name;
    this.tasks = tasks;
    this.reads = reads;
    this.writes = writes;
    this.deterministic = deterministic;
    this.code = code;
    attempts = new int[tasks];
    reads.forEach(input -> input.readers.add(this));
    writes.forEach(output -> output.producer = this);
  }

  /** A stage that writes no shuffle never runs again, so its code need not be kept. */
  void leaveLineageUnlessNeeded() {
    if (writes.isEmpty()) {
      reads.forEach(input -> input.readers.remove(this));
    }
  }

  int nextAttempt(int partition) {
    return attempts[partition]++;
  }

  /** Returns the latest attempt of a task, which for a finished stage is the one that counts. */
  public int lastAttempt(int partition) {
    return attempts[partition] - 1;
  }

  BitSet allTasks() {
    BitSet all = new BitSet();
    all.set(0, tasks);
    return all;
  }

  /**
   * Returns what the tasks write and what they may read, which includes the inputs of the caches
   * that they read.
   */
  Set<Data> touched() {
    Set<Data> touched = new LinkedHashSet<>(writes);
    Deque<Data> inputs = new ArrayDeque<>(reads);
    for (Data input; (input = inputs.poll()) != null; ) {
      if (touched.add(input) && input.is(GroupKind.DATASET)) {
        inputs.addAll(input.producer().reads);
      }
    }
    return touched;
  }
}
