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

  /** Of a shuffle's maps, or a cache's partitions. */
  @Nullable Digests digests;

  /** Stores a broadcast's pieces. */
  @Nullable Runnable upload;

  /** For text: the machines that hold each split. */
  List<List<String>> splitHosts = List.of();

  /** Whether any bytes may exist. */
  boolean stored;

  boolean freed;

  /** The first stage whose results or output came from this, however indirectly. */
  @Nullable String observedBy;

  /** Whether a task has computed other records for a partition of this cache than it had. */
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
      throw new IllegalArgumentException(
          reader
              + " reads "
              + this
              + ", which "
              + (freed ? "was freed" : "no earlier stage writes"));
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
