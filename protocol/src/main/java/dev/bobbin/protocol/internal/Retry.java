package dev.bobbin.protocol.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/**
 * The retry policy: pauses that double up to a limit, with jitter, until a timeout has passed since
 * the first failure in a row. The caller chooses the timeout for each failure.
 */
public final class Retry {
  private final long firstPause;
  private final long maxPause;
  private final LongSupplier nanoClock;

  @GuardedBy("this")
  private OptionalLong failingSince = OptionalLong.empty();

  @GuardedBy("this")
  private long pause;

  public Retry(Duration firstPause, Duration maxPause, LongSupplier nanoClock) {
    this.firstPause = firstPause.toNanos();
    this.maxPause = maxPause.toNanos();
    this.nanoClock = nanoClock;
    pause = this.firstPause;
  }

  /** Starts the timeout now, for a caller whose first try may itself take long to fail. */
  public synchronized Retry started() {
    failingSince = OptionalLong.of(nanoClock.getAsLong());
    return this;
  }

  /** Records a failure, and returns whether the failures in a row began less than a timeout ago. */
  public synchronized boolean isWithin(Duration timeout) {
    long now = nanoClock.getAsLong();
    failingSince = OptionalLong.of(failingSince.orElse(now));
    return now - failingSince.getAsLong() < timeout.toNanos();
  }

  /** Records a success, which restarts the timeout and the pauses. */
  public synchronized void reset() {
    failingSince = OptionalLong.empty();
    pause = firstPause;
  }

  /** Returns the next pause, for a caller that must not block. */
  public synchronized Duration nextPause() {
    long nanos = ThreadLocalRandom.current().nextLong(pause / 2, pause);
    pause = Math.min(2 * pause, maxPause);
    return Duration.ofNanos(nanos);
  }

  /** Sleeps for the next pause. An interrupt ends it with a {@link StatusException}. */
  public void pause() {
    try {
      NANOSECONDS.sleep(nextPause().toNanos());
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
  }
}
