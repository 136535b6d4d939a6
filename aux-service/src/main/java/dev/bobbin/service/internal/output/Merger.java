package dev.bobbin.service.internal.output;

import dev.bobbin.protocol.internal.Threads;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;

/** The node's rate-limited merge thread. Applications take turns, and no request waits for it. */
public final class Merger implements AutoCloseable {
  /** Bounds the tracked outputs, which take about 100 bytes each while waiting and 20 if merged. */
  private static final int MAX_OUTPUTS = 1 << 18;

  private static final Duration PAUSE = Duration.ofMillis(200);
  private static final Duration SPACE_CHECK_INTERVAL = Duration.ofSeconds(2);

  /** A semaphore that can be overdrawn. */
  static final class Permits extends Semaphore {
    Permits() {
      super(MAX_OUTPUTS);
    }

    void overdraw(int count) {
      reducePermits(count);
    }
  }

  /** One application's outputs. */
  interface Client {
    /** Merges one batch, and returns false if none was due. */
    boolean mergeOnce(long now, IntConsumer throttle);

    /** Deletes what it can do without from the disks that are short of space. */
    default void leaveFullDisks() {}
  }

  final Permits permits = new Permits();
  final Set<Client> clients = ConcurrentHashMap.newKeySet();
  final LongSupplier nanoClock;
  private final long bytesPerSecond;
  private final ExecutorService thread;
  private final Throttle rate;
  private long spaceChecked;

  /** Starts the thread. A rate of zero switches merging off. */
  public Merger(long bytesPerSecond, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    rate = new Throttle(bytesPerSecond, nanoClock);
    spaceChecked = nanoClock.getAsLong();
    this.bytesPerSecond = bytesPerSecond;
    thread = Threads.repeat("merge", PAUSE, this::mergeWhatIsDue);
  }

  boolean isOn() {
    return bytesPerSecond > 0;
  }

  private void mergeWhatIsDue() {
    for (boolean busy = true; busy && !rate.isClosed(); ) {
      busy = false;
      checkSpace();
      for (Client client : clients) {
        busy |= client.mergeOnce(nanoClock.getAsLong(), this::throttle);
      }
    }
  }

  /** Is also called during merges, since one may take many seconds. */
  private void checkSpace() {
    if (nanoClock.getAsLong() - spaceChecked >= SPACE_CHECK_INTERVAL.toNanos()) {
      spaceChecked = nanoClock.getAsLong();
      clients.forEach(Client::leaveFullDisks);
    }
  }

  private void throttle(int bytes) {
    checkSpace();
    rate.acquire(bytes);
  }

  /** Stops the thread without an interrupt, which would close files that readers share. */
  @Override
  public void close() {
    rate.close();
    Threads.drain(thread);
  }
}
