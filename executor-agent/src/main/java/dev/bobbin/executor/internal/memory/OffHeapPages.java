package dev.bobbin.executor.internal.memory;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * A pool of direct memory, in pages of one size. Pages are reused and never freed, which avoids
 * fragmentation, waits for the garbage collector, and reads of freed memory. The budget limits how
 * many are in use.
 */
final class OffHeapPages {
  static final int PAGE_BYTES = 8 << 10;
  private static final int SLAB_BYTES = 32 * PAGE_BYTES;

  @GuardedBy("this")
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
