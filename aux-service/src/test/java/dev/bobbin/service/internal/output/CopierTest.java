package dev.bobbin.service.internal.output;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class CopierTest {
  @Test
  void anApplicationWhoseTargetHangsHoldsNeitherAllThreadsNorTheWholeQueue() {
    CompletableFuture<String> target = new CompletableFuture<>();
    List<CompletableFuture<String>> stuck = new ArrayList<>();
    try (Copier copier = new Copier(1 << 20, System::nanoTime)) {
      assertThatThrownBy(
              () -> {
                while (stuck.size() < 1000) {
                  stuck.add(copier.submit("stuck", target::join));
                }
              })
          .hasMessageContaining("busy");

      assertThat(copier.submit("other", () -> "sent").join()).isEqualTo("sent");
      target.complete("at last");
      assertThat(stuck).hasSize(67).extracting(CompletableFuture::join).containsOnly("at last");
    }
  }

  @Test
  void itSendsNoFasterThanItsRate() {
    AtomicLong now = new AtomicLong();
    AtomicInteger sent = new AtomicInteger();
    try (Copier copier = new Copier(1000, now::get)) {
      CompletableFuture<Integer> work =
          copier.submit(
              "application",
              () -> {
                while (sent.get() < 3000) {
                  copier.throttle(1000);
                  sent.addAndGet(1000);
                }
                return sent.get();
              });
      await().until(() -> now.addAndGet(250_000_000) > 0 && work.isDone());
      assertThat(now.get()).isGreaterThanOrEqualTo(3_000_000_000L);
      assertThat(copier.bytesSent()).isEqualTo(3000);
    }
  }
}
