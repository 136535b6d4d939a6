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
   * How deeply recipes may nest on one stack. The driver plans for far less, but blocks may be
   * evicted while the task runs.
   */
  private static final int MAX_DEPTH = 200;

  /**
   * A computation is STORING while the cache reads it, and PUBLISHING once its records end there.
   * Either becomes RETURNED when {@link #read} ends. The task then reads whatever did not fit.
   */
  private enum State {
    STORING,
    PUBLISHING,
    RETURNED
  }

  private final TaskStorage storage;
  private final TaskReads reads;
  private final Cancellation cancellation;
  private final boolean speculative;
  private final BiFunction<Recipe<?>, Integer, TaskContext> contexts;

  /** Partitions that did not fit in memory, and are computed as the task reads them. */
  private final Set<Computation<?>> unfinished = new LinkedHashSet<>();

  private int depth;

  /** {@code contexts} creates the context in which a recipe computes a partition. */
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

  /** Computes the rest of each partly read partition, since its digest needs all records. */
  void finish() {
    while (!unfinished.isEmpty()) {
      // Finish the latest first, since it may be reading the others.
      List.copyOf(unfinished).get(unfinished.size() - 1).forEachRemaining(record -> {});
    }
  }

  /** The records of one run of a recipe. */
  private final class Computation<T> implements Iterator<T> {
    private final CacheHandle<T> cache;
    private final BlockId.Partition block;
    private final Runnable abandon;

    /** Null before the recipe has run, and after the digest has been checked. */
    private @Nullable DigestEncoder digest;

    private Iterator<T> records = Collections.emptyIterator();
    private State state = State.STORING;

    Computation(CacheHandle<T> cache, int partition) {
      this.cache = cache;
      block = new BlockId.Partition(cache.id(), partition);
      abandon = () -> storage.cache().abandon(block);
    }

    Iterator<T> start() {
      if (depth > MAX_DEPTH) {
        throw lost("is stored nowhere, and lies more than " + MAX_DEPTH + " recipes back");
      } else if (!speculative) {
        cancellation.addReleaseAction(abandon);
      }
      Iterator<T> made;
      try {
        Recipe<? extends Iterator<T>> recipe =
            CacheCode.recipeIn(storage.lineage().recipe(cache.id()));
        made = recipe.task().run(contexts.apply(recipe, block.partition()));
      } catch (RuntimeException e) {
        throw e;
      } catch (Exception e) {
        String what = "partition " + block.partition() + " of '" + cache.name() + "'";
        throw new StorageException("Cannot compute " + what + ": " + e, e);
      }
      // Records.iterator() refuses records that the recipe has already consumed.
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
      try {
        if (!storage.lineage().matchesDigest(block, digest.digest())) {
          throw lost("has other records than when it was first computed");
        }
      } finally {
        if (state == State.STORING) {
          state = State.PUBLISHING;
        } else {
          cancellation.endPublishing();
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
      cancellation.removeReleaseAction(abandon);
      if (state == State.PUBLISHING) {
        cancellation.endPublishing();
      }
      state = State.RETURNED;
    }

    private RuntimeException lost(String problem) {
      String what = "Partition " + block.partition() + " of the cache '" + cache.name() + "' ";
      return Losses.of(BlockGroup.dataset(cache.id()), what + problem, null);
    }
  }
}
