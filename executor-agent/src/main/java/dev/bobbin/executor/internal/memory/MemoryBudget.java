package dev.bobbin.executor.internal.memory;

import static dev.bobbin.block.StorageLevel.OFF_HEAP;

import dev.bobbin.protocol.internal.wire.MemoryUse;

/**
 * The books of a container's memory, which cached blocks and running tasks share.
 *
 * <ul>
 *   <li>Storage (blocks, and blocks being unrolled) may fill whatever is free, up to three
 *       quarters.
 *   <li>Tasks may evict storage down to a floor of one third.
 *   <li>A task's buffer may grow only while it is at most a slot's share of what tasks could still
 *       get after it. So the early ones always leave room for the late, and nobody waits or spills
 *       for another.
 *   <li>Blocks off the heap have a limit of their own, since nothing else can use that memory.
 * </ul>
 *
 * <p>Its lock is the innermost: nothing is called while it is held.
 */
public final class MemoryBudget {
  /** {@link #tryTake}'s answer when evicting would not help. */
  static final long REFUSED = -1;

  enum Use {
    STORAGE,
    EXECUTION,
    OFF_HEAP
  }

  private static final long MIN_OVERDRAFT_BYTES = 8 << 20;

  private final long total;
  private final long offHeapLimit;
  private final OffHeapPages pages = new OffHeapPages();
  private final int slots;
  private long storage;
  private long execution;
  private long offHeap;

  /** {@code slots} is how many tasks run at once. */
  public MemoryBudget(long total, long offHeapLimit, int slots) {
    this.offHeapLimit = offHeapLimit;
    this.total = total;
    this.slots = slots;
  }

  public long total() {
    return total;
  }

  public long storageLimit() {
    return total - total / 4;
  }

  /** Returns what any one buffer of a task gets, whatever else is going on. */
  public long guaranteedShare() {
    return total / (16L * slots);
  }

  /** Returns the largest encoded record. A task holds a few copies of one outside the budget. */
  public int maxRecordBytes() {
    return (int) Math.min(1 << 30, total / (8L * slots));
  }

  /** Returns the most that a broadcast's value may take as objects. */
  public long maxBroadcastBytes() {
    return total / 2;
  }

  OffHeapPages pages() {
    return pages;
  }

  /**
   * Returns by how much what tasks cannot do without may pass the total. The heap's headroom covers
   * that.
   */
  long maxOverdraft() {
    return Math.max(MIN_OVERDRAFT_BYTES, total / 4);
  }

  /** Returns whether storage could take this much more without evicting anything. */
  synchronized boolean isFreeForStorage(long bytes) {
    return shortfall(bytes) <= 0 && storage + bytes <= storageLimit();
  }

  public synchronized MemoryUse use() {
    return MemoryUse.newBuilder()
        .setBudget(total)
        .setStorage(storage)
        .setTasks(execution)
        .setOffHeap(offHeap)
        .setOffHeapLimit(offHeapLimit)
        .build();
  }

  /**
   * Takes the bytes and returns zero; or returns how much storage must be evicted first; or returns
   * {@link #REFUSED}.
   *
   * @param holding what the asker has already
   * @param evictable how much storage nobody is using
   */
  synchronized long tryTake(Use use, long bytes, long holding, long evictable) {
    long shortfall = shortfall(bytes);
    if (use == Use.OFF_HEAP) {
      shortfall = offHeap + bytes - offHeapLimit;
    } else if (use == Use.STORAGE) {
      shortfall = Math.max(shortfall, storage + bytes - storageLimit());
    } else {
      long staying = Math.max(Math.min(storage, total / 3), storage - evictable);
      if ((holding + bytes) * slots > total - staying - execution - bytes) {
        return REFUSED;
      }
    }
    if (shortfall <= 0) {
      take(use, bytes);
    }
    return Math.max(0, shortfall);
  }

  /** Returns by how much these bytes would overdraw the budget. */
  synchronized long shortfall(long bytes) {
    return storage + execution + bytes - total;
  }

  /** Takes the bytes, or gives them back if negative, whatever the balance. */
  synchronized void take(Use use, long bytes) {
    switch (use) {
      case STORAGE -> storage += bytes;
      case EXECUTION -> execution += bytes;
      case OFF_HEAP -> offHeap += bytes;
    }
  }
}
