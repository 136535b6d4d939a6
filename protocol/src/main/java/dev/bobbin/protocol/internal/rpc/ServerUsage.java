package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The books of one server's {@link ServerLimits}.
 *
 * <p>Nobody waits here. A caller that finds no slot is told to come back. A connection's share of
 * the buffers shrinks with what is free, down to a floor that it always has, so stalled callers
 * slow the others and cannot stop them. While anything is short, those who have stalled lose their
 * place soon; clients resume where they were.
 */
final class ServerUsage {
  static final int MIN_SHARE_BYTES = 8 << 10;

  private static final int MAX_SHARE_BYTES = 512 << 10;
  private static final int SHARES_OF_FREE = 16;
  private static final int REQUEST_BYTES_PER_STREAM = 2 << 10;
  private static final long SHORT_PATIENCE = SECONDS.toNanos(2);

  final Slots connections;
  final Slots streams;
  final Traffic traffic;

  private final ServerLimits bounds;
  private final AtomicLong buffered = new AtomicLong();
  private volatile long shortUntil = System.nanoTime();
  private volatile long connectionsShortUntil = System.nanoTime();

  ServerUsage(ServerLimits bounds, Traffic traffic) {
    this.traffic = traffic;
    this.bounds = bounds;
    connections = new Slots(bounds.connections());
    streams = new Slots(bounds.streams());
  }

  void admit(String application) {
    if (connections.tryTake(application, 1) == 0) {
      noteShortage();
      connectionsShortUntil = shortUntil;
      throw new StatusException(
          Status.BUSY, "The server is at its bound of " + bounds.connections() + " connections");
    }
  }

  /** Returns the slots that a call now holds, or zero if it is refused. */
  int openStream(String application, int requestBytes) {
    int taken = streams.tryTake(application, 1 + requestBytes / REQUEST_BYTES_PER_STREAM);
    if (taken == 0) {
      noteShortage();
    }
    return taken;
  }

  /** Returns what one connection may buffer in one direction. */
  int share() {
    return (int)
        Math.max(
            MIN_SHARE_BYTES,
            Math.min(MAX_SHARE_BYTES, (bounds.bufferBytes() - buffered.get()) / SHARES_OF_FREE));
  }

  /**
   * Counts bytes in, or out if negative. Returns false once messages, which cannot be cut to a
   * share, have passed the bound by half.
   */
  boolean buffer(long bytes) {
    long now = buffered.addAndGet(bytes);
    if (bytes > 0 && now > bounds.bufferBytes()) {
      noteShortage();
    }
    return bytes <= 0 || now <= bounds.bufferBytes() + bounds.bufferBytes() / 2;
  }

  long buffered() {
    return buffered.get();
  }

  /** Returns how many nanoseconds a caller may stall. */
  long patience(Duration least) {
    return Math.max(
        patienceUntil(shortUntil), Math.min(least.toNanos(), bounds.idleTimeout().toNanos()));
  }

  /** As {@link #patience}, for a connection that holds nothing but itself. */
  long patienceWithIdle() {
    return patienceUntil(connectionsShortUntil);
  }

  private long patienceUntil(long shortageEnds) {
    long idle = bounds.idleTimeout().toNanos();
    return shortageEnds - System.nanoTime() > 0 ? Math.min(idle, SHORT_PATIENCE) : idle;
  }

  private void noteShortage() {
    shortUntil = System.nanoTime() + SHORT_PATIENCE;
  }
}
