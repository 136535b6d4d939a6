package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.Node;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when an executor's tasks ask a failing node again, and when they give up.
 *
 * <p>A task always makes the retries that Spark's settings ask for. Beyond those it waits for a
 * NodeManager to restart, unless the job has shortened them. That time counts from the first
 * failure of any task, so a node that is gone for good is waited for only once.
 */
final class Outages {
  /** Covers a restart of 90 s. After it, Spark refuses to connect for up to one more wait. */
  private static final Duration RESTART = Duration.ofSeconds(100);

  private static final Duration SPARKS_DEFAULT = Duration.ofSeconds(15);

  /** After this many waits without a failure, the next one is taken for a new outage. */
  private static final int QUIET_WAITS = 3;

  /** How long a node that was given up is not waited for again. It outlasts a stage's retry. */
  private static final Duration GIVEN_UP = Duration.ofMinutes(30);

  /** A task's failures at one node, and when it may ask again. Times are of the nano clock. */
  record Retry(int failures, long since, long due) {}

  private record Outage(long since, long latest) {}

  private final int maxRetries;
  private final long wait;
  private final long restart;
  private final LongSupplier nanoClock;
  private final Map<Node, Outage> outages = new ConcurrentHashMap<>();

  Outages(int maxRetries, Duration wait, LongSupplier nanoClock) {
    this.maxRetries = maxRetries;
    this.wait = wait.toNanos();
    this.nanoClock = nanoClock;
    restart = wait.multipliedBy(maxRetries).compareTo(SPARKS_DEFAULT) < 0 ? 0 : RESTART.toNanos();
  }

  /**
   * Notes a failure, and returns the task's next retry, or null if it has to give up.
   *
   * @param restarts false for an executor's own port, which never comes back
   */
  @Nullable Retry failed(Node node, boolean restarts, @Nullable Retry last) {
    long now = nanoClock.getAsLong();
    Outage outage =
        outages.merge(
            node,
            new Outage(now, now),
            (known, fresh) -> isOver(known, now) ? fresh : new Outage(known.since(), now));
    long down = Math.max(now - outage.since(), last == null ? 0 : now - last.since());
    int failures = last == null ? 1 : last.failures() + 1;
    return failures > maxRetries && (!restarts || down >= restart)
        ? null
        : new Retry(failures, now - down, now + wait);
  }

  private boolean isOver(Outage outage, long now) {
    boolean givenUp = outage.latest() - outage.since() >= RESTART.toNanos();
    return now - outage.latest() > (givenUp ? GIVEN_UP.toNanos() : QUIET_WAITS * wait);
  }

  /** Returns whether a node has failed lately, so that another copy is the better choice. */
  boolean isFailing(Node node) {
    Outage outage = outages.get(node);
    return outage != null && !isOver(outage, nanoClock.getAsLong());
  }

  void answered(Node node) {
    outages.remove(node);
  }

  boolean isDue(@Nullable Retry retry) {
    return retry == null || nanoClock.getAsLong() - retry.due() >= 0;
  }
}
