package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Memory taken from the budget by one owner. Growing may evict blocks, and so wait for a disk.
 * Closing returns everything, and closing twice is harmless.
 */
public final class Reservation implements AutoCloseable {

  /** Frees storage on a reservation's behalf. */
  interface Evictor {
    /** Returns how much of the heap's storage nobody is using. */
    long evictable();

    /** Returns how much of the heap's storage is evictable or on its way to disk. */
    long reclaimable();

    /** Evicts at least this much and returns true, or evicts nothing and returns false. */
    boolean evict(long bytes);
  }

  /** The most that {@link #cover} reserves beyond its need, to ask less often. */
  private static final long MAX_STEP_AHEAD = 1 << 20;

  private final List<ByteBuffer> pages = new ArrayList<>();
  private final MemoryBudget budget;
  private final MemoryBudget.Use use;
  private final Evictor evictor;
  private long bytes;

  Reservation(MemoryBudget budget, MemoryBudget.Use use, Evictor evictor) {
    this.budget = budget;
    this.use = use;
    this.evictor = evictor;
  }

  public long bytes() {
    return bytes;
  }

  /** Returns false if the owner should spill, or do without. */
  public boolean tryGrow(long more) {
    if (use == MemoryBudget.Use.EXECUTION && bytes + more <= budget.guaranteedShare()) {
      grow(more);
      return true;
    }
    while (true) {
      // Finding what is evictable walks the store, so that waits until it matters.
      long shortfall = budget.tryTake(use, more, bytes, 0);
      if (shortfall == MemoryBudget.REFUSED) {
        shortfall = budget.tryTake(use, more, bytes, evictor.evictable());
      }
      if (shortfall == 0) {
        bytes += more;
        return true;
      } else if (shortfall == MemoryBudget.REFUSED || !evictor.evict(shortfall)) {
        return false;
      }
    }
  }

  /**
   * Takes memory that a task cannot do without: a record, or a stream's buffers. If blocks cannot
   * be evicted to cover it, it comes out of the heap's headroom until others give some back.
   *
   * @throws StorageException if that would use up the headroom too
   */
  public void grow(long more) {
    budget.take(use, more);
    bytes += more;
    if (budget.shortfall(0) <= 0) {
      return;
    }
    long shortfall = Math.min(budget.shortfall(0), evictor.evictable());
    if (shortfall > 0) {
      evictor.evict(shortfall);
    }
    if (budget.shortfall(0) - evictor.reclaimable() > budget.maxOverdraft()) {
      shrinkTo(bytes - more);
      throw new StorageException(
          "The running tasks hold more at once than the executor's budget of %,d bytes. Close records before opening more, use fewer or smaller broadcasts, or raise --executor-memory."
              .formatted(budget.total()),
          null);
    }
  }

  /** Grows to at least this size, and returns false if it cannot. */
  boolean cover(long footprint) {
    long missing = footprint - bytes;
    if (missing <= 0) {
      return true;
    }
    // Reserving ahead must not evict anything: the block may end with this record.
    long step = missing + Math.min(MAX_STEP_AHEAD, footprint / 8);
    return (budget.isFreeForStorage(step) && tryGrow(step)) || tryGrow(missing);
  }

  boolean isOffHeap() {
    return use == MemoryBudget.Use.OFF_HEAP;
  }

  /**
   * Grows by a page off the heap, which is the owner's until this is closed. Returns null if it
   * cannot.
   */
  @Nullable ByteBuffer takePage() {
    if (!tryGrow(OffHeapPages.PAGE_BYTES)) {
      return null;
    }
    ByteBuffer page = budget.pages().take();
    pages.add(page);
    return page;
  }

  public void shrinkTo(long remaining) {
    if (remaining < bytes) {
      budget.take(use, remaining - bytes);
      bytes = remaining;
    }
  }

  @Override
  public void close() {
    if (!pages.isEmpty()) {
      budget.pages().giveBack(pages);
      pages.clear();
    }
    shrinkTo(0);
  }
}
