package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicInteger;

/** A block in the {@link MemoryStore}. Its memory is freed once it is removed and unpinned. */
abstract sealed class MemoryEntry permits DeserializedMemoryEntry, SerializedMemoryEntry {
  final StorageLevel level;
  final Reservation memory;

  /** The reference count: one for the store, and one for each reader or write to disk. */
  private final AtomicInteger references = new AtomicInteger(1);

  /** The number of writes to disk in progress. Only the store uses it, under its lock. */
  int saves;

  /** When the entry was last read. A stale value only makes the eviction order less exact. */
  long lastUse;

  volatile boolean awaitsReordering;

  /** Whether anyone but its writer has read it. It may be stale, as only advice depends on it. */
  boolean readBack;

  MemoryEntry(StorageLevel level, Reservation memory) {
    this.level = level;
    this.memory = memory;
  }

  /** Pins the entry, or returns false if its memory has already been freed. */
  boolean pin() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  /** Releases a pin, or the store's own reference. */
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
