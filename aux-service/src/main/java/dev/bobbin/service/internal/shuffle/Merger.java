package dev.bobbin.service.internal.shuffle;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/**
 * The node's one thread for merging. It takes the applications in turn, and keeps to a rate. Nobody
 * waits for it.
 */
public final class Merger implements AutoCloseable {
  /**
   * Outputs that the node keeps track of, at about a hundred bytes each while they wait and twenty
   * once merged.
   */
  private static final int MAX_OUTPUTS = 1 << 18;

  private static final Duration PAUSE = Duration.ofMillis(200);

  /** A semaphore that can be overdrawn. */
  static final class Permits extends Semaphore {
    Permits() {
      super(MAX_OUTPUTS);
    }

    void overdraw(int count) {
      reducePermits(count);
    }
  }

  final Permits permits = new Permits();
  private final long bytesPerSecond;
  private final Set<ShuffleStore> stores = ConcurrentHashMap.newKeySet();
  private final ExecutorService thread;
  private volatile boolean closed;
  private long allowedAt = System.nanoTime();

  /** A rate of zero switches merging off. */
  public Merger(long bytesPerSecond) {
    this.bytesPerSecond = bytesPerSecond;
    thread = Threads.repeat("merge", PAUSE, this::mergeWhatIsDue);
  }

  boolean isOn() {
    return bytesPerSecond > 0;
  }

  void add(ShuffleStore store) {
    stores.add(store);
  }

  void remove(ShuffleStore store) {
    stores.remove(store);
  }

  private void mergeWhatIsDue() {
    for (boolean busy = true; busy && !closed; ) {
      busy = false;
      for (ShuffleStore store : stores) {
        busy |= store.mergeOnce(System.nanoTime(), this::pace);
      }
    }
  }

  /** Waits until the bytes so far are within the rate. Time that went unused is not saved up. */
  private void pace(int bytes) {
    allowedAt =
        Math.max(allowedAt, System.nanoTime() - PAUSE.toNanos())
            + SECONDS.toNanos(bytes) / bytesPerSecond;
    while (!closed && allowedAt - System.nanoTime() > 0) {
      LockSupport.parkNanos(Math.min(PAUSE.toNanos(), allowedAt - System.nanoTime()));
    }
    if (closed) {
      throw new StatusException(Status.CANCELLED, "The service is stopping");
    }
  }

  /** It does not interrupt the thread, which would close files that readers share. */
  @Override
  public void close() {
    closed = true;
    Threads.drain(thread);
  }
}
