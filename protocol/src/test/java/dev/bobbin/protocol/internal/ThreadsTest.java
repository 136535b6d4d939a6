package dev.bobbin.protocol.internal;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ThreadsTest {
  @Test
  void anErrorDoesNotEndARepeatedAction() {
    AtomicInteger runs = new AtomicInteger();
    ExecutorService timer =
        Threads.repeat(
            "test",
            Duration.ofMillis(1),
            () -> {
              if (runs.incrementAndGet() == 1) {
                throw new OutOfMemoryError("for a moment");
              }
            });
    try {
      await().until(() -> runs.get() > 1);
    } finally {
      Threads.drain(timer);
    }
  }
}
