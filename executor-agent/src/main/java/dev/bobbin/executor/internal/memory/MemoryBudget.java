package dev.bobbin.executor.internal.memory;

import static dev.bobbin.block.StorageLevel.OFF_HEAP;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.wire.MemoryUse;

/**
 * Accounts for a container's memory, which cached blocks and running tasks share.
 *
 * <ul>
 *   <li>Storage (blocks, and blocks being unrolled) may fill whatever is free, up to three
 *       quarters.
 *   <li>Tasks may evict storage down to a floor of one third.
 *   <li>A task's buffer may grow only to one slot's share of the memory that would then be left for
 *       tasks. So early tasks leave room for later ones, and none waits or spills for another.
 *   <li>Blocks off the heap have a limit of their own, since nothing else can use that memory.
 * </ul>
 *
 * <p>Its lock is the innermost: no other object is called while it is held.
 */
public final class MemoryBudget {
  /** The result of {@link #tryTake} when eviction would not help. */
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

  @GuardedBy("this")
  private long storage;

  @GuardedBy("this")
  private long execution;

  @GuardedBy("this")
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

  long storageLimit() {
    return total - total / 4;
  }

  /** Returns the size to which any buffer of a task may grow, regardless of other use. */
  public long guaranteedShare() {
    return total / (16L * slots);
  }

  /** Returns a download window: one part of the guaranteed share, from 64 KiB to a limit. */
  public int windowBytes(int parts, int maxBytes) {
    return (int) Math.max(64 << 10, Math.min(maxBytes, guaranteedShare() / parts));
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

  /** Returns how far essential task memory may exceed the total, using the heap's headroom. */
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
   * Takes the bytes and returns zero. Otherwise it takes nothing, and returns how much storage must
   * be evicted first, or {@link #REFUSED}.
   *
   * @param held the bytes that the caller already has
   * @param evictable the bytes of storage that nobody is using
   */
  synchronized long tryTake(Use use, long bytes, long held, long evictable) {
    long shortfall = shortfall(bytes);
    if (use == Use.OFF_HEAP) {
      shortfall = offHeap + bytes - offHeapLimit;
    } else if (use == Use.STORAGE) {
      shortfall = Math.max(shortfall, storage + bytes - storageLimit());
    } else {
      long retainedStorage = Math.max(Math.min(storage, total / 3), storage - evictable);
      if ((held + bytes) * slots > total - retainedStorage - execution - bytes) {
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

  /** Takes the bytes without checking any limit. A negative count releases them. */
  synchronized void take(Use use, long bytes) {
    switch (use) {
      case STORAGE -> storage += bytes;
      case EXECUTION -> execution += bytes;
      case OFF_HEAP -> offHeap += bytes;
    }
  }
}
