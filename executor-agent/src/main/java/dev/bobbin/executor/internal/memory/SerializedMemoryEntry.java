package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.storage.Records;
import java.io.InputStream;

/** A block held as frames, which is compact and cheap for the garbage collector. */
final class SerializedMemoryEntry extends MemoryEntry {
  private final ChunkedByteBuffer buffer;

  SerializedMemoryEntry(StorageLevel level, Reservation memory, ChunkedByteBuffer buffer) {
    super(level, memory);
    this.buffer = buffer;
  }

  @Override
  <T> Records<T> values(BlockFormat<T> format, Runnable unpin) {
    return format.read(new ReleasingStream(buffer.open(), unpin));
  }

  @Override
  InputStream frames() {
    return buffer.open();
  }
}
