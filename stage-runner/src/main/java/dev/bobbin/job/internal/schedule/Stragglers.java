package dev.bobbin.job.internal.schedule;

import java.time.Duration;
import java.util.Arrays;

/**
 * Decides when a task is so much slower than the others of its round that it gets a second attempt.
 * The threshold is higher while few have finished, as the median is then unreliable.
 */
final class Stragglers {
  private static final int TIMES_THE_MEDIAN = 3;
  private static final int FACTOR_BELOW_HALF_FINISHED = 6;
  private static final int FACTOR_WITH_NONE_FINISHED = 120;

  /** A tenth of the tasks may have a second attempt running, and always this many. */
  private static final int MIN_SECOND_ATTEMPTS = 10;

  private final long delay;
  private final long[] durations;
  private int finished;
  private int finishedAtMedian;
  private long median;

  /** With a {@code delay} of zero no task is a straggler. */
  Stragglers(Duration delay, int tasks) {
    this.delay = delay.toNanos();
    durations = new long[tasks];
  }

  void finishedIn(long nanos) {
    durations[finished++] = nanos;
  }

  /** Returns after how many nanoseconds a task is a straggler. */
  long threshold() {
    if (delay == 0) {
      return Long.MAX_VALUE;
    } else if (finished == 0) {
      return delay * FACTOR_WITH_NONE_FINISHED;
    } else if (finished - finishedAtMedian > finishedAtMedian / 16) {
      Arrays.sort(durations, 0, finished);
      median = durations[finished / 2];
      finishedAtMedian = finished;
    }
    return Math.max(delay, TIMES_THE_MEDIAN * median)
        * (2 * finished < durations.length ? FACTOR_BELOW_HALF_FINISHED : 1);
  }

  /** Returns how many tasks may have a second attempt running at once. */
  int limit() {
    return finished == 0 ? 1 : Math.max(MIN_SECOND_ATTEMPTS, durations.length / 10);
  }
}
