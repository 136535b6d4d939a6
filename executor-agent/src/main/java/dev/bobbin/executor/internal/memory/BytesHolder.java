package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.io.BulkOutputStream;
import java.nio.ByteBuffer;

/** Collects a block's frames under its reservation, on the heap or in off-heap pages. */
final class BytesHolder extends BulkOutputStream {
  private final Reservation memory;
  private final ChunkedByteBuffer.Builder chunks = new ChunkedByteBuffer.Builder();
  private ByteBuffer page = ByteBuffer.allocate(0);
  private boolean outOfPages;

  BytesHolder(Reservation memory) {
    this.memory = memory;
  }

  /** Keeps the bytes even without room, because a block that does not fit is returned whole. */
  @Override
  public void write(byte[] bytes, int offset, int length) {
    while (length > 0 && memory.isOffHeap() && (page.hasRemaining() || nextPage())) {
      int count = Math.min(length, page.remaining());
      page.put(bytes, offset, count);
      offset += count;
      length -= count;
    }
    if (length > 0) {
      chunks.write(bytes, offset, length);
    }
  }

  /** Returns whether the reservation covers the bytes so far and, on the heap, this many more. */
  boolean fits(long scratchBytes) {
    return memory.isOffHeap() ? !outOfPages : memory.cover(chunks.footprint() + scratchBytes);
  }

  MemoryEntry toEntry(StorageLevel level) {
    endPage();
    if (!memory.isOffHeap()) {
      memory.shrinkTo(chunks.footprint());
    }
    return new SerializedMemoryEntry(level, memory, chunks.build());
  }

  private boolean nextPage() {
    endPage();
    ByteBuffer next = outOfPages ? null : memory.takePage();
    outOfPages = next == null;
    page = next == null ? page : next;
    return !outOfPages;
  }

  private void endPage() {
    if (page.position() > 0) {
      chunks.add(page.flip());
      page = ByteBuffer.allocate(0);
    }
  }
}
