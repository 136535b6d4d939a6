package dev.bobbin.job.internal.executor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class CancellationTest {
  private final Cancellation cancellation = new Cancellation();

  @Test
  void aCancellationWaitsForPublishingAndThenAllowsNoMore() {
    AtomicInteger released = new AtomicInteger();
    cancellation.start();
    cancellation.addReleaseAction(released::incrementAndGet);
    cancellation.beginPublishing();

    CompletableFuture<Void> stopped = cancellation.cancel();
    assertThat(stopped).isNotDone();
    assertThat(Thread.currentThread().isInterrupted()).isFalse();
    cancellation.endPublishing();

    assertThat(Thread.interrupted()).isTrue();
    assertThat(stopped).isDone();
    assertThat(released).hasValue(1);
    assertThatThrownBy(cancellation::beginPublishing).isInstanceOf(CancellationException.class);
  }

  @Test
  void aThreadThatHasFinishedIsNotInterrupted() {
    cancellation.start();
    cancellation.finish();
    assertThat(cancellation.cancel()).isDone();
    assertThat(Thread.interrupted()).isFalse();
  }

  @Test
  void anAttemptThatWasCancelledFirstNeverStarts() {
    assertThat(cancellation.cancel()).isDone();
    assertThatThrownBy(cancellation::start).isInstanceOf(CancellationException.class);
  }
}
