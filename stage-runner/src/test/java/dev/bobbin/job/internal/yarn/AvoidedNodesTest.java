package dev.bobbin.job.internal.yarn;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.junit.jupiter.api.Test;

class AvoidedNodesTest {
  private static final NodeId A = NodeId.newInstance("a", 1);
  private static final NodeId B = NodeId.newInstance("b", 1);

  private long now;
  private final AvoidedNodes avoided = new AvoidedNodes(() -> now, 0);

  @Test
  void aNodeOnWhichTasksFailIsAvoidedUnlessTheJobFindsNoOther() {
    avoided.exclude(A, Duration.ofMinutes(30));
    avoided.exclude(A, Duration.ofSeconds(30));
    avoided.started(A);
    assertThat(secondsUntilFree()).isEqualTo(1800);

    avoided.exclude(A, Duration.ofMinutes(30));
    avoided.updateWaiting(true);
    assertThat(avoided.all()).containsExactly(A);
    now += Duration.ofSeconds(30).toNanos();
    avoided.updateWaiting(true);
    assertThat(avoided.all()).isEmpty();
  }

  @Test
  void aNodeThatFailsAgainIsAvoidedTwiceAsLongUntilItWorks() {
    assertThat(avoided.failedToStart(A)).isTrue();
    assertThat(avoided.failedToStart(A)).as("a second container of the same grant").isFalse();
    assertThat(avoided.schedulerNames()).containsExactlyInAnyOrder("a", "a:1");
    assertThat(secondsUntilFree()).isEqualTo(60);

    avoided.failedToStart(A);
    assertThat(secondsUntilFree()).isEqualTo(120);

    avoided.started(A);
    avoided.failedToStart(A);
    assertThat(secondsUntilFree()).isEqualTo(60);
  }

  @Test
  void whenNoNodeIsLeftAllThatHaveTheServiceAreTriedAgain() {
    avoided.updateClusterSize(2);
    avoided.failedToStart(A);
    avoided.resumeIfNoneIsLeft();
    assertThat(avoided.all()).containsExactly(A);

    avoided.lacksService(B);
    avoided.resumeIfNoneIsLeft();
    assertThat(avoided.all()).containsExactly(B);
  }

  @Test
  void aResourceManagerThatKnowsFewNodesAfterARestartDoesNotEndTheJob() {
    avoided.updateClusterSize(2);
    assertThat(avoided.lacksService(A)).isTrue();
    avoided.updateClusterSize(1);
    assertThat(avoided.allLackService()).isFalse();

    assertThat(avoided.lacksService(B)).as("only the first is worth a warning").isFalse();
    assertThat(avoided.allLackService()).isTrue();
  }

  private int secondsUntilFree() {
    int seconds = 0;
    for (; !avoided.all().isEmpty(); seconds++) {
      now += Duration.ofSeconds(1).toNanos();
    }
    return seconds;
  }
}
