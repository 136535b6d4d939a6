package dev.bobbin.spark.internal.read;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.spark.internal.Node;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutagesTest {
  private static final Node NODE = new Node("node", 7337);

  private long now = Long.MAX_VALUE - 1000;
  private final Outages defaults = new Outages(3, Duration.ofSeconds(5), () -> now);

  /** Has a new task fail at every try, and returns the seconds until it gives up. */
  private long secondsOfRetries(Outages outages, boolean restarts) {
    long began = now;
    for (Outages.Retry retry = null; (retry = outages.failed(NODE, restarts, retry)) != null; ) {
      assertThat(outages.isDue(retry)).isFalse();
      now = retry.due();
      assertThat(outages.isDue(retry)).isTrue();
    }
    return NANOSECONDS.toSeconds(now - began);
  }

  @ParameterizedTest
  @CsvSource({"3, 5, 100", "5, 5, 100", "10, 30, 300", "1, 5, 5", "3, 1, 3", "0, 5, 0"})
  void aTaskOutlastsARestartUnlessItsJobHasShortenedTheRetries(int retries, int wait, int seconds) {
    Outages outages = new Outages(retries, Duration.ofSeconds(wait), () -> now);
    assertThat(secondsOfRetries(outages, true)).isEqualTo(seconds);
  }

  @Test
  void anExecutorsOwnPortGetsOnlySparksRetries() {
    assertThat(secondsOfRetries(defaults, false)).isEqualTo(15);
  }

  @Test
  void aNodeThatIsGoneIsWaitedForOnce() {
    assertThat(secondsOfRetries(defaults, true)).isEqualTo(100);
    now += Duration.ofMinutes(10).toNanos();
    assertThat(secondsOfRetries(defaults, true)).isEqualTo(15);
  }

  @Test
  void aLaterOutageIsWaitedForAgain() {
    secondsOfRetries(defaults, true);
    defaults.answered(NODE);
    assertThat(secondsOfRetries(defaults, true)).isEqualTo(100);
    now += Duration.ofHours(1).toNanos();
    assertThat(secondsOfRetries(defaults, true)).isEqualTo(100);
  }

  @Test
  void aShortOutageWhoseEndNoTaskSawDoesNotShortenTheNext() {
    defaults.failed(NODE, true, null);
    now += Duration.ofMinutes(1).toNanos();
    assertThat(secondsOfRetries(defaults, true)).isEqualTo(100);
  }

  @Test
  void aTaskGivesUpThoughTheNodeAnswersOthers() {
    Outages.Retry retry = defaults.failed(NODE, true, null);
    int tries = 1;
    for (; retry != null && tries < 100; tries++) {
      defaults.answered(NODE);
      now = retry.due();
      retry = defaults.failed(NODE, true, retry);
    }
    assertThat(tries).isEqualTo(21);
  }
}
