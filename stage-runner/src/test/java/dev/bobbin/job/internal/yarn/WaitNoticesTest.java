package dev.bobbin.job.internal.yarn;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class WaitNoticesTest {
  private long now;
  private final WaitNotices notices = new WaitNotices(() -> now);

  @Test
  void eachLongWaitIsShownEverMoreSeldom() {
    assertThat(shownDuring(1200)).containsExactly(15L, 30L, 60L, 120L, 240L, 480L, 780L, 1080L);
    notices.ended();
    assertThat(shownDuring(14)).isEmpty();
    notices.ended();
    assertThat(shownDuring(20)).containsExactly(15L);
  }

  private List<Long> shownDuring(int seconds) {
    List<Long> shown = new ArrayList<>();
    for (int second = 0; second < seconds; second++) {
      notices.stillWaiting().ifPresent(time -> shown.add(time.toSeconds()));
      now += Duration.ofSeconds(1).toNanos();
    }
    return shown;
  }
}
