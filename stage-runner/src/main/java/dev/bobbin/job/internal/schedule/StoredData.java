package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Predicate;

/** Adds a job's data to storage and removes it, keeping {@link LineageNode#stored} up to date. */
final class StoredData {
  private final RunnerContext context;

  /** The freed data that a recovery has recomputed. */
  private final Set<LineageNode> restored = new LinkedHashSet<>();

  StoredData(RunnerContext context) {
    this.context = context;
  }

  /** Uploads a broadcast, or registers a shuffle, unless it is stored. */
  void open(LineageNode node) {
    if (node.stored) {
      return;
    } else if (node.is(GroupKind.BROADCAST)) {
      requireNonNull(node.upload).run();
    } else {
      context.master().registerShuffle(node.group.id(), node.producer().tasks);
    }
    markStored(node);
  }

  void drop(LineageNode node) {
    context.lineage().takeComputed().forEach(this::markStored);
    restored.remove(node);
    if (node.stored) {
      node.stored = false;
      context.cluster().remove(node.group);
    }
  }

  /** Frees recomputed data again, unless it is still needed. */
  void dropRestored(Predicate<LineageNode> needed) {
    context.lineage().takeComputed().forEach(this::markStored);
    restored.stream().filter(needed.negate()).toList().forEach(this::drop);
  }

  private void markStored(LineageNode node) {
    node.stored = true;
    if (node.freed) {
      restored.add(node);
    }
  }
}
