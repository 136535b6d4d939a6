package dev.bobbin.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.job.internal.follow.Follower;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReportTest {
  @Test
  void jsonHasTheOutcomeAndThenTheKnownCountersThatTheDriverSent() {
    Follower.End end =
        new Follower.End("", Map.of(Counter.SPILLS.key(), 1L << 40, "unknown", 1L), List.of(), "");
    assertThat(new Report("application_1_0001", end, Duration.ofMillis(1500)).json())
        .isEqualTo(
            """
            {
              "application": "application_1_0001",
              "succeeded": true,
              "millis": 1500,
              "spills": 1099511627776
            }
            """);
  }
}
