package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a server has done since it started. It also logs the failures that its operator should hear
 * of.
 */
public final class Traffic {
  private static final Logger LOG = LoggerFactory.getLogger(Traffic.class);

  /** However many callers fail alike, that makes one line in this time. */
  private static final long LOG_PAUSE = SECONDS.toNanos(10);

  /** Callers get these in the ordinary course of things, and know what to do. */
  private static final Set<Status> NO_NEWS =
      Set.of(
          Status.NOT_FOUND,
          Status.FENCED,
          Status.UNKNOWN_APPLICATION,
          Status.STORE_REPLACED,
          Status.CANCELLED);

  /** The failures of one status. */
  private static final class Failures {
    long count;
    long countWhenLogged;
    long quietUntil = System.nanoTime();
  }

  private final LongAdder bytesIn = new LongAdder();
  private final LongAdder bytesOut = new LongAdder();
  private final LongAdder blocksIn = new LongAdder();
  private final LongAdder blocksOut = new LongAdder();
  private final Map<Status, Failures> failures = new EnumMap<>(Status.class);
  private final LongConsumer readLatency;
  private final LongConsumer writeLatency;

  /**
   * Starts from zero.
   *
   * @param readLatency takes the nanoseconds from a request to its first bytes
   * @param writeLatency takes the nanoseconds of a call that has stored a block
   */
  public Traffic(LongConsumer readLatency, LongConsumer writeLatency) {
    this.readLatency = readLatency;
    this.writeLatency = writeLatency;
  }

  void received(long bytes) {
    bytesIn.add(bytes);
  }

  void wrote(long nanos) {
    blocksIn.increment();
    writeLatency.accept(nanos);
  }

  public void beganToSend(long nanos) {
    readLatency.accept(nanos);
  }

  void sent(long bytes, int blocks) {
    bytesOut.add(bytes);
    blocksOut.add(blocks);
  }

  void failed(Object caller, StatusException failure) {
    long sinceLogged = count(failure.status());
    if (sinceLogged > 0 && !NO_NEWS.contains(failure.status())) {
      LOG.warn(
          "{} for {}: {}{}",
          failure.status(),
          caller,
          String.valueOf(failure.getMessage()).replaceAll("\\p{Cntrl}", "?"),
          sinceLogged == 1
              ? ""
              : " (and " + (sinceLogged - 1) + " like it since the last such line)",
          failure.status() == Status.INTERNAL ? failure : null);
    }
  }

  /** Returns how many failures a line would stand for, or zero if none is due. */
  private synchronized long count(Status status) {
    Failures alike = failures.computeIfAbsent(status, same -> new Failures());
    alike.count++;
    if (System.nanoTime() - alike.quietUntil < 0) {
      return 0;
    }
    long unlogged = alike.count - alike.countWhenLogged;
    alike.countWhenLogged = alike.count;
    alike.quietUntil = System.nanoTime() + LOG_PAUSE;
    return unlogged;
  }

  public long bytesIn() {
    return bytesIn.sum();
  }

  public long bytesOut() {
    return bytesOut.sum();
  }

  public long blocksIn() {
    return blocksIn.sum();
  }

  public long blocksOut() {
    return blocksOut.sum();
  }

  /** Returns how many calls and connections have ended with this status. */
  public synchronized long failures(Status status) {
    Failures alike = failures.get(status);
    return alike == null ? 0 : alike.count;
  }
}
