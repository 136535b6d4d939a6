package dev.bobbin.protocol.internal;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * The pause between two polls: an eighth of the time since the last change, from 50 ms to 1 s. So a
 * change is seen promptly, and a long wait costs the server one call a second.
 */
public final class PollInterval {
  public static final Duration LONGEST = Duration.ofSeconds(1);
  private static final Duration SHORTEST = Duration.ofMillis(50);

  private final LongSupplier nanoClock;
  private long lastChange;

  public PollInterval(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    lastChange = nanoClock.getAsLong();
  }

  /** Records a change. That shortens the pause, since another change is likely soon. */
  public void reset() {
    lastChange = nanoClock.getAsLong();
  }

  public Duration pause() {
    long nanos = (nanoClock.getAsLong() - lastChange) / 8;
    return Duration.ofNanos(Math.max(SHORTEST.toNanos(), Math.min(LONGEST.toNanos(), nanos)));
  }
}
