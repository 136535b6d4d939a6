package dev.bobbin.executor.internal.memory;

/**
 * Memory taken from the budget by one owner. Growing may evict blocks, and so wait for a disk.
 * Closing returns everything, and closing twice is harmless.
 */
public final class Reservation implements AutoCloseable {

  /** Frees storage on a reservation's behalf. */
  interface Evictor {
    long evictable();

    /** Evicts at least this much and returns true, or evicts nothing and returns false. */
    boolean evict(long bytes);
  }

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
      long shortfall = budget.tryTake(use, more, bytes, evictor.evictable());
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
   */
  public void grow(long more) {
    budget.take(use, more);
    bytes += more;
    long shortfall = Math.min(budget.shortfall(0), evictor.evictable());
    if (shortfall > 0) {
      evictor.evict(shortfall);
    }
  }

  public void shrinkTo(long remaining) {
    if (remaining < bytes) {
      budget.take(use, remaining - bytes);
      bytes = remaining;
    }
  }

  @Override
  public void close() {
    shrinkTo(0);
  }
}
