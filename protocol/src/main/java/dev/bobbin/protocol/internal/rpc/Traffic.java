package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts a server's traffic and failures, and logs the failures that an operator should see. */
public final class Traffic {
  private static final Logger LOG = LoggerFactory.getLogger(Traffic.class);

  /** At most one line is logged for each status in this time. */
  private static final long LOG_INTERVAL_NANOS = SECONDS.toNanos(10);

  /** The statuses that are not logged, because callers expect and handle them. */
  private static final Set<Status> ROUTINE =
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
    long lastLogged;
  }

  private final LongAdder bytesIn = new LongAdder();
  private final LongAdder bytesOut = new LongAdder();
  private final LongAdder blocksIn = new LongAdder();
  private final LongAdder blocksOut = new LongAdder();

  @GuardedBy("this")
  private final Map<Status, Failures> failures = new EnumMap<>(Status.class);

  private final LongConsumer readLatency;
  private final LongConsumer writeLatency;

  /**
   * Creates the counters.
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

  void failed(Object caller, StatusException failure, long now) {
    long sinceLogged = count(failure.status(), now);
    if (sinceLogged > 0 && !ROUTINE.contains(failure.status())) {
      String message = String.valueOf(failure.getMessage()).replaceAll("\\p{Cntrl}", "?");
      String more =
          sinceLogged == 1
              ? ""
              : " (and " + (sinceLogged - 1) + " like it since the last such line)";
      Throwable trace = failure.status() == Status.INTERNAL ? failure : null;
      LOG.warn("{} for {}: {}{}", failure.status(), caller, message, more, trace);
    }
  }

  /** Counts a failure. Returns how many a log line would now cover, or zero if none is due. */
  private synchronized long count(Status status, long now) {
    Failures counts = failures.computeIfAbsent(status, same -> new Failures());
    counts.count++;
    if (counts.countWhenLogged > 0 && now - counts.lastLogged < LOG_INTERVAL_NANOS) {
      return 0;
    }
    long unlogged = counts.count - counts.countWhenLogged;
    counts.countWhenLogged = counts.count;
    counts.lastLogged = now;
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
    Failures counts = failures.get(status);
    return counts == null ? 0 : counts.count;
  }
}
