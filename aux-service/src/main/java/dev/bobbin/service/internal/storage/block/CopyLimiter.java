package dev.bobbin.service.internal.storage.block;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;

/** Limits concurrent large copies, which each hold a disk thread, to keep some free for reads. */
public final class CopyLimiter {
  private static final long LARGE_BYTES = 16 << 20;

  private record Copy(DiskStore store, BlockId block) {}

  private final int limit;

  @GuardedBy("this")
  private final Set<Copy> running = new HashSet<>();

  public CopyLimiter(int limit) {
    this.limit = limit;
  }

  /**
   * Runs a copy, or throws BUSY so that the client retries. Where several copies may run, one store
   * gets all slots but one, which is left for other applications.
   */
  void run(DiskStore store, BlockId block, long bytes, Io.Action work) throws IOException {
    if (bytes < LARGE_BYTES) {
      work.run();
      return;
    }
    Copy copy = new Copy(store, block);
    begin(copy);
    try {
      work.run();
    } finally {
      end(copy);
    }
  }

  private synchronized void begin(Copy copy) {
    long own = running.stream().filter(other -> other.store().equals(copy.store())).count();
    if (running.size() >= limit || own >= Math.max(1, limit - 1) || !running.add(copy)) {
      throw StatusException.busy("The node is busy joining spills");
    }
  }

  private synchronized void end(Copy copy) {
    running.remove(copy);
  }
}
