package dev.bobbin.service.internal.output;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.StatusException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Keeps background work within a rate. It needs no interrupt, which would close shared files. */
final class Throttle {
  /** The most unused time that is made up for, and the longest wait before a close is noticed. */
  private static final long SLACK_NANOS = Duration.ofMillis(200).toNanos();

  private final long bytesPerSecond;
  private final LongSupplier nanoClock;
  private volatile boolean closed;

  @GuardedBy("this")
  private long allowedAt;

  Throttle(long bytesPerSecond, LongSupplier nanoClock) {
    this.bytesPerSecond = bytesPerSecond;
    this.nanoClock = nanoClock;
    allowedAt = nanoClock.getAsLong();
  }

  /** Waits until the bytes so far are within the rate, and throws once this is closed. */
  void acquire(int bytes) {
    long end = reserve(bytes);
    while (!closed && end - nanoClock.getAsLong() > 0) {
      LockSupport.parkNanos(Math.min(SLACK_NANOS, end - nanoClock.getAsLong()));
    }
    if (closed) {
      throw StatusException.cancelled("The service is stopping");
    }
  }

  private synchronized long reserve(int bytes) {
    long start = Math.max(allowedAt, nanoClock.getAsLong() - SLACK_NANOS);
    allowedAt = start + SECONDS.toNanos(bytes) / bytesPerSecond;
    return allowedAt;
  }

  boolean isClosed() {
    return closed;
  }

  void close() {
    closed = true;
  }
}
