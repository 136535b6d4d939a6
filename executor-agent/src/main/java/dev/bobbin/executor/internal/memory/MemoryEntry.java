package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.storage.Records;
import java.io.InputStream;

/** A block in the {@link MemoryStore}, whose lock guards the fields here. */
abstract sealed class MemoryEntry permits DeserializedMemoryEntry, SerializedMemoryEntry {
  final StorageLevel level;
  final Reservation memory;

  /** Readers, and an eviction under way. The memory goes back only when there are none. */
  int pins;

  /** Writes to disk that are under way. */
  int saves;

  boolean removed;

  MemoryEntry(StorageLevel level, Reservation memory) {
    this.level = level;
    this.memory = memory;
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
