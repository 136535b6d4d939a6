package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A block in the {@link MemoryStore}. Its memory goes back once it has left the store and its last
 * pin is gone.
 */
abstract sealed class MemoryEntry permits DeserializedMemoryEntry, SerializedMemoryEntry {
  final StorageLevel level;
  final Reservation memory;

  /** One for being in the store, and one for each reader or write to disk. */
  private final AtomicInteger references = new AtomicInteger(1);

  /** Writes to disk that are under way. Guarded by the store. */
  int saves;

  /** A stale value only makes the order of eviction less exact. */
  long lastUse;

  volatile boolean awaitsReordering;

  /**
   * Whether anyone but its writer has asked for it. Only advice depends on it, so it may be stale.
   */
  boolean readBack;

  MemoryEntry(StorageLevel level, Reservation memory) {
    this.level = level;
    this.memory = memory;
  }

  /** Returns false if the memory has gone back already. */
  boolean pin() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  /** Gives up a pin, or the store's own reference. */
  void release() {
    if (references.decrementAndGet() == 0) {
      memory.close();
    }
  }

  /** Returns the pins of an entry that is in the store. */
  int pins() {
    return references.get() - 1;
  }

  long heapBytes() {
    return memory.isOffHeap() ? 0 : memory.bytes();
  }

  /** Returns the heap that a stream from {@link #frames} takes. */
  long scratchBytes() {
    return 0;
  }

  /** Returns the records; {@code unpin} runs when they are closed. */
  abstract <T> Records<T> values(BlockFormat<T> format, Runnable unpin);

  /** Returns the block as frames, which is how it goes to a disk or to another executor. */
  abstract InputStream frames();
}
