package dev.bobbin.job.internal.yarn;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongSupplier;

/** Decides when to tell the user about a wait: after 15 s, and then at growing intervals. */
public final class WaitNotices {
  private static final Duration FIRST = Duration.ofSeconds(15);
  private static final Duration LONGEST_GAP = Duration.ofMinutes(5);

  private final LongSupplier nanoClock;
  private OptionalLong since = OptionalLong.empty();
  private long next;

  public WaitNotices(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  /** Records that the wait continues, and returns its length so far if a notice is due. */
  public Optional<Duration> stillWaiting() {
    long now = nanoClock.getAsLong();
    if (since.isEmpty()) {
      since = OptionalLong.of(now);
      next = FIRST.toNanos();
    }
    long waited = now - since.getAsLong();
    if (waited < next) {
      return Optional.empty();
    }
    next = waited + Math.min(waited, LONGEST_GAP.toNanos());
    return Optional.of(Duration.ofNanos(waited));
  }

  public void ended() {
    since = OptionalLong.empty();
  }
}
