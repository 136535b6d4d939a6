package dev.bobbin.protocol.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class PollIntervalTest {
  private long now;

  @Test
  void aLongWaitCostsOneCallASecondAndAChangeIsFollowedUpAtOnce() {
    PollInterval interval = new PollInterval(() -> now);
    int calls = 0;
    for (; now < Duration.ofMinutes(10).toNanos(); calls++) {
      now += interval.pause().toNanos();
    }
    assertThat(calls).isBetween(600, 640);

    interval.reset();
    assertThat(interval.pause()).hasMillis(50);
  }
}
