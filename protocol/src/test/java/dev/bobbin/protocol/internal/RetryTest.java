package dev.bobbin.protocol.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class RetryTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private long now;
  private final Retry retry = new Retry(Duration.ofMillis(10), Duration.ofMillis(50), () -> now);

  @Test
  void theTimeoutRunsFromTheFirstFailureInARow() {
    now += 10 * TIMEOUT.toNanos();
    assertThat(retry.isWithin(TIMEOUT)).isTrue();
    now += TIMEOUT.toNanos() - 1;
    assertThat(retry.isWithin(TIMEOUT)).isTrue();
    now++;
    assertThat(retry.isWithin(TIMEOUT)).isFalse();
    retry.reset();
    assertThat(retry.isWithin(TIMEOUT)).isTrue();
    assertThat(retry.isWithin(Duration.ZERO)).isFalse();
  }

  @Test
  void aTimeoutThatWasStartedIncludesTheFirstTry() {
    Retry started = retry.started();
    now += TIMEOUT.toNanos();
    assertThat(started.isWithin(TIMEOUT)).isFalse();
  }

  @Test
  void pausesDoubleUpToTheLimitUntilASuccess() {
    for (long limit : new long[] {10, 20, 40, 50, 50}) {
      assertThat(retry.nextPause().toMillis()).isBetween(limit / 2, limit);
    }
    retry.reset();
    assertThat(retry.nextPause().toMillis()).isBetween(5L, 10L);
  }
}
