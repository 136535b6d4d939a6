package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Memory that one owner has taken from the budget. Growing may evict blocks, and so wait for a
 * disk. Closing releases all of it, and closing twice is harmless.
 */
public final class Reservation implements AutoCloseable {

  /** The most that {@link #cover} reserves ahead of need, to call the budget less often. */
  private static final long MAX_STEP_AHEAD = 1 << 20;

  private final List<ByteBuffer> pages = new ArrayList<>();
  private final MemoryBudget budget;
  private final MemoryBudget.Use use;
  private final MemoryStore store;
  private final Predicate<BlockId> mayEvict;
  private long bytes;

  Reservation(MemoryStore store, MemoryBudget.Use use, Predicate<BlockId> mayEvict) {
    this.store = store;
    this.use = use;
    this.mayEvict = mayEvict;
    budget = store.budget();
  }

  public long bytes() {
    return bytes;
  }

  /** Grows by this many bytes, or returns false if the owner must spill or do without. */
  public boolean tryGrow(long more) {
    if (use == MemoryBudget.Use.EXECUTION && bytes + more <= budget.guaranteedShare()) {
      grow(more);
      return true;
    }
    while (true) {
      // Counting evictable bytes walks the store, so do it only after a refusal.
      long shortfall = budget.tryTake(use, more, bytes, 0);
      if (shortfall == MemoryBudget.REFUSED) {
        shortfall = budget.tryTake(use, more, bytes, store.evictableBytes());
      }
      if (shortfall == 0) {
        bytes += more;
        return true;
      } else if (shortfall == MemoryBudget.REFUSED
          || !store.evict(shortfall, isOffHeap(), mayEvict)) {
        return false;
      }
    }
  }

  /**
   * Takes memory that a task cannot do without: a record, or a stream's buffers. If eviction cannot
   * cover it, it overdraws the budget and uses the heap's headroom.
   *
   * @throws StorageException if that would use up the headroom too
   */
  public void grow(long more) {
    budget.take(use, more);
    bytes += more;
    if (budget.shortfall(0) <= 0) {
      return;
    }
    long shortfall = Math.min(budget.shortfall(0), store.evictableBytes());
    if (shortfall > 0) {
      store.evict(shortfall, isOffHeap(), mayEvict);
    }
    if (budget.shortfall(0) - store.reclaimableBytes() > budget.maxOverdraft()) {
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

  /** Returns a new off-heap page, which is held until close, or null if there is no room. */
  @Nullable ByteBuffer takePage() {
    if (!tryGrow(OffHeapPages.PAGE_BYTES)) {
      return null;
    }
    ByteBuffer page = budget.pages().take();
    pages.add(page);
    return page;
  }

  void shrinkTo(long remaining) {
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
