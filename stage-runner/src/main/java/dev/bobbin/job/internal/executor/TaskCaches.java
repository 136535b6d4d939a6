package dev.bobbin.job.internal.executor;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.Records;
import dev.bobbin.task.TaskContext;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Reads caches for one task attempt, and runs the recipe of a partition that is stored nowhere. The
 * driver sees the digest of its records before they are stored, and before the attempt can succeed.
 */
final class TaskCaches {
  /**
   * How deep recipes may run within each other, on one stack. The driver keeps well below that,
   * unless blocks are evicted under the task.
   */
  private static final int MAX_DEPTH = 200;

  private final TaskStorage storage;
  private final TaskReads reads;
  private final Cancellation cancellation;
  private final boolean speculative;
  private final BiFunction<Recipe<?>, Integer, TaskContext> contexts;

  /** Partitions that did not fit in memory, and are computed as the task reads them. */
  private final Set<Computation<?>> unfinished = new LinkedHashSet<>();

  private int depth;

  /** {@code contexts} gives the view that a recipe has of the task, for a partition. */
  TaskCaches(
      TaskStorage storage,
      TaskReads reads,
      Cancellation cancellation,
      boolean speculative,
      BiFunction<Recipe<?>, Integer, TaskContext> contexts) {
    this.storage = storage;
    this.reads = reads;
    this.cancellation = cancellation;
    this.speculative = speculative;
    this.contexts = contexts;
  }

  <T> Records<T> read(CacheHandle<T> cache, int partition) {
    Computation<T> computation = new Computation<>(cache, partition);
    BlockId block = computation.block;
    BlockFormat<T> format = new BlockFormat.Values<>(cache.codec(), storage.encoding());
    depth++;
    try {
      return speculative
          ? storage.cache().getOrComputeNow(block, cache.level(), format, computation::start)
          : storage.cache().getOrCompute(block, cache.level(), format, computation::start);
    } catch (RuntimeException | Error e) {
      unfinished.remove(computation);
      throw e;
    } finally {
      depth--;
      computation.endStoring();
    }
  }

  /** Computes the rest of what the task has read only in part, since a digest needs all of it. */
  void finish() {
    while (!unfinished.isEmpty()) {
      // The one that started last comes first, since it may be reading the others.
      List.copyOf(unfinished).get(unfinished.size() - 1).forEachRemaining(record -> {});
    }
  }

  /** The records of one run of a recipe. */
  private final class Computation<T> implements Iterator<T> {
    private final CacheHandle<T> cache;
    private final BlockId.Partition block;
    private final Runnable abandon;
    private @Nullable DigestEncoder digest;
    private Iterator<T> records = Collections.emptyIterator();
    private boolean storing = true;
    private boolean publishing;

    Computation(CacheHandle<T> cache, int partition) {
      this.cache = cache;
      BlockId.Partition id = new BlockId.Partition(cache.id(), partition);
      block = id;
      abandon = () -> storage.cache().abandon(id);
    }

    Iterator<T> start() {
      if (depth > MAX_DEPTH) {
        throw lost("is stored nowhere, and lies more than " + MAX_DEPTH + " recipes back");
      } else if (!speculative) {
        cancellation.hold(abandon);
      }
      Iterator<T> made;
      try {
        Recipe<? extends Iterator<T>> recipe =
            CacheCode.recipeIn(storage.lineage().recipe(cache.id()));
        made = recipe.task().run(contexts.apply(recipe, block.partition()));
      } catch (RuntimeException e) {
        throw e;
      } catch (Exception e) {
        throw new StorageException(
            "Cannot compute partition " + block.partition() + " of '" + cache.name() + "': " + e,
            e);
      }
      // This refuses records that the recipe has used up.
      records = made instanceof Records<T> read ? read.iterator() : made;
      digest = new DigestEncoder(cache.level().keepsObjects());
      unfinished.add(this);
      return this;
    }

    @Override
    public boolean hasNext() {
      if (digest == null) {
        return false;
      } else if (records.hasNext()) {
        return true;
      }
      // A partition is stored as soon as its records end, so a caught failure must stop it here.
      reads.check();
      cancellation.beginPublishing();
      publishing = true;
      try {
        if (!storage.lineage().isAsBefore(block, digest.digest())) {
          throw lost("has other records than when it was first computed");
        }
      } finally {
        if (!storing) {
          endStoring();
        }
      }
      digest = null;
      records = Collections.emptyIterator();
      unfinished.remove(this);
      return false;
    }

    @Override
    public T next() {
      T record = requireNonNull(records.next(), "A record cannot be null");
      requireNonNull(digest).addRecord(0, record, cache.codec());
      return record;
    }

    void endStoring() {
      storing = false;
      cancellation.unhold(abandon);
      if (publishing) {
        publishing = false;
        cancellation.endPublishing();
      }
    }

    private RuntimeException lost(String problem) {
      return Losses.of(
          BlockGroup.dataset(cache.id()),
          "Partition " + block.partition() + " of the cache '" + cache.name() + "' " + problem,
          null);
    }
  }
}
