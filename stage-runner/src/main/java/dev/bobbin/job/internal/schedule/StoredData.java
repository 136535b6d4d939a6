package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Predicate;

/** Puts a job's data into storage and takes it out, and keeps {@link LineageNode#stored} true. */
final class StoredData {
  private final RunnerContext context;

  /** Data that was freed, and that a recovery has brought back. */
  private final Set<LineageNode> revived = new LinkedHashSet<>();

  StoredData(RunnerContext context) {
    this.context = context;
  }

  /** Uploads a broadcast, or registers a shuffle, unless it is stored. */
  void open(LineageNode data) {
    if (data.stored) {
      return;
    } else if (data.is(GroupKind.BROADCAST)) {
      requireNonNull(data.upload).run();
    } else {
      context.master().registerShuffle(data.group.id(), data.producer().tasks);
    }
    markStored(data);
  }

  void drop(LineageNode data) {
    context.lineage().takeComputed().forEach(this::markStored);
    revived.remove(data);
    if (data.stored) {
      data.stored = false;
      context.cluster().remove(data.group);
    }
  }

  /** Frees again what was brought back, unless it is still needed. */
  void dropRevived(Predicate<LineageNode> needed) {
    context.lineage().takeComputed().forEach(this::markStored);
    revived.stream().filter(needed.negate()).toList().forEach(this::drop);
  }

  private void markStored(LineageNode data) {
    data.stored = true;
    if (data.freed) {
      revived.add(data);
    }
  }
}
