package dev.bobbin.executor.internal.memory;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Direct memory in pages of one size. A page is reused and never freed, so nothing fragments,
 * nothing waits for the garbage collector, and no reader can touch freed memory. The budget bounds
 * how many are out at once.
 */
final class OffHeapPages {
  static final int PAGE_BYTES = 8 << 10;
  private static final int SLAB_BYTES = 32 * PAGE_BYTES;

  private final Deque<ByteBuffer> free = new ArrayDeque<>();

  synchronized ByteBuffer take() {
    if (free.isEmpty()) {
      ByteBuffer slab = ByteBuffer.allocateDirect(SLAB_BYTES);
      for (int start = 0; start < SLAB_BYTES; start += PAGE_BYTES) {
        free.add(slab.slice(start, PAGE_BYTES));
      }
    }
    return free.remove().clear();
  }

  synchronized void giveBack(List<ByteBuffer> pages) {
    free.addAll(pages);
  }
}
