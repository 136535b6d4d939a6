package dev.bobbin.service.internal.disk;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;

/**
 * Bounds the large copies that are under way, each of which holds a disk thread to its end, so that
 * other threads stay free for reads.
 */
final class LongCopies {
  private static final long LONG_BYTES = 16 << 20;

  private record Copy(DiskStore store, BlockId block) {}

  private final int most;
  private final Set<Copy> running = new HashSet<>();

  LongCopies(int most) {
    this.most = most;
  }

  /**
   * Runs a copy, or tells the caller to come back. One store never takes the last of several turns.
   */
  <T> T run(DiskStore store, BlockId block, long bytes, DiskStore.Creation<T> work)
      throws IOException {
    if (bytes < LONG_BYTES) {
      return work.run();
    }
    Copy copy = new Copy(store, block);
    begin(copy);
    try {
      return work.run();
    } finally {
      end(copy);
    }
  }

  private synchronized void begin(Copy copy) {
    long own = running.stream().filter(other -> other.store().equals(copy.store())).count();
    if (running.size() >= most || own >= Math.max(1, most - 1) || !running.add(copy)) {
      throw new StatusException(Status.BUSY, "The node is busy joining spills");
    }
  }

  private synchronized void end(Copy copy) {
    running.remove(copy);
  }
}
