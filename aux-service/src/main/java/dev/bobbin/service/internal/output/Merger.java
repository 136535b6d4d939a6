package dev.bobbin.service.internal.output;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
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
  private volatile boolean closed;
  private long allowedAt;
  private long spaceChecked;

  /** Starts the thread. A rate of zero switches merging off. */
  public Merger(long bytesPerSecond, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    allowedAt = nanoClock.getAsLong();
    spaceChecked = allowedAt;
    this.bytesPerSecond = bytesPerSecond;
    thread = Threads.repeat("merge", PAUSE, this::mergeWhatIsDue);
  }

  boolean isOn() {
    return bytesPerSecond > 0;
  }

  private void mergeWhatIsDue() {
    for (boolean busy = true; busy && !closed; ) {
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

  /** Waits until the bytes so far are within the rate. Time that went unused is not saved up. */
  private void throttle(int bytes) {
    checkSpace();
    long start = Math.max(allowedAt, nanoClock.getAsLong() - PAUSE.toNanos());
    allowedAt = start + SECONDS.toNanos(bytes) / bytesPerSecond;
    while (!closed && allowedAt - nanoClock.getAsLong() > 0) {
      LockSupport.parkNanos(Math.min(PAUSE.toNanos(), allowedAt - nanoClock.getAsLong()));
    }
    if (closed) {
      throw StatusException.cancelled("The service is stopping");
    }
  }

  /** Stops the thread without an interrupt, which would close files that readers share. */
  @Override
  public void close() {
    closed = true;
    Threads.drain(thread);
  }
}
