package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A shuffle, cache, broadcast or text input, as a node of the job's {@link Lineage}. */
public final class LineageNode {
  final BlockGroup group;
  final String name;
  final List<StagePlan> readers = new ArrayList<>(1);

  /** The stage that writes a shuffle, or a cache's recipe. */
  @Nullable StagePlan producer;

  /** The digests of a shuffle's maps, or of a cache's partitions. */
  @Nullable Digests digests;

  /** Stores a broadcast's pieces. */
  @Nullable Runnable upload;

  /** The hosts of each split, if this is text input. */
  List<List<String>> splitHosts = List.of();

  /** Whether any of its blocks may exist. */
  boolean stored;

  boolean freed;

  /** The first stage that gave the driver results or output derived from this. */
  @Nullable String observedBy;

  /** Whether a task has recomputed a partition of this cache, and got other records. */
  volatile boolean changed;

  LineageNode(BlockGroup group, String name) {
    this.group = group;
    this.name = name;
  }

  /** Returns whether a stage that read this may have to run again. */
  public boolean mayBeReadAgain() {
    return readers.stream().anyMatch(reader -> !reader.writes.isEmpty());
  }

  public boolean is(GroupKind kind) {
    return group.kind() == kind;
  }

  void checkReadable(String reader) {
    if (freed || (is(GroupKind.SHUFFLE) && producer == null)) {
      String why = freed ? "was freed" : "no earlier stage writes";
      throw new IllegalArgumentException(reader + " reads " + this + ", which " + why);
    }
  }

  StagePlan producer() {
    return requireNonNull(producer);
  }

  Digests digests() {
    return requireNonNull(digests);
  }

  @Override
  public String toString() {
    return is(GroupKind.BROADCAST)
        ? "broadcast " + group.id()
        : (is(GroupKind.SHUFFLE) ? "the shuffle '" : "the cache '") + name + "'";
  }
}
