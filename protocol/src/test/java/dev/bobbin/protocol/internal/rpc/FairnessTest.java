package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.api.Test;

class FairnessTest {
  private static final int SMALL_JOBS_READS = 200;

  /** Counts turns at the disk instead of timing them. Alone, the small job would have all. */
  @Test
  void aSmallJobBesideOneThatSaturatesTheDiskGetsFortyPercentOfItsTurns()
      throws InterruptedException {
    Lock disk = new ReentrantLock(true);
    Runnable read =
        () -> {
          disk.lock();
          try {
            LockSupport.parkNanos(MILLISECONDS.toNanos(1));
          } finally {
            disk.unlock();
          }
        };
    AtomicInteger readsOfLarge = new AtomicInteger();
    AtomicBoolean over = new AtomicBoolean();
    try (FairScheduler workers =
        new FairScheduler(
            "test",
            new ServerLimits(8, 1, 100, 100, 1 << 20, 4096, Duration.ofMinutes(1)),
            System::nanoTime)) {
      for (int call = 0; call < 64; call++) {
        workers.submit(
            "large",
            () -> {
              read.run();
              readsOfLarge.incrementAndGet();
              return !over.get();
            });
      }
      await().until(() -> readsOfLarge.get() > 64);
      int before = readsOfLarge.get();
      AtomicInteger readsOfSmall = new AtomicInteger();
      AtomicInteger meanwhile = new AtomicInteger();
      workers.submit(
          "small",
          () -> {
            read.run();
            meanwhile.set(readsOfLarge.get() - before);
            over.set(readsOfSmall.incrementAndGet() == SMALL_JOBS_READS);
            return !over.get();
          });
      await().atMost(Duration.ofMinutes(1)).untilTrue(over);

      assertThat((double) SMALL_JOBS_READS / (SMALL_JOBS_READS + meanwhile.get()))
          .isBetween(0.4, 0.6);
    }
  }

  @Test
  void anApplicationWhoseStepsHangLeavesAThreadToTheOthers() {
    Semaphore disk = new Semaphore(0);
    AtomicBoolean served = new AtomicBoolean();
    try (FairScheduler workers =
        new FairScheduler("test", ServerLimits.inContainer(2), System::nanoTime)) {
      for (int call = 0; call < 10; call++) {
        workers.submit(
            "stuck",
            () -> {
              disk.acquireUninterruptibly();
              return false;
            });
      }
      workers.submit("other", () -> served.getAndSet(true));
      await().untilTrue(served);
      assertThat(disk.getQueueLength()).isLessThanOrEqualTo(2);
      disk.release(10);
    }
  }

  @Test
  void greedyApplicationsLeaveSlotsForANewcomer() {
    Slots slots = new Slots(4096);
    for (String greedy : List.of("first", "second", "third")) {
      while (slots.tryAcquire(greedy, 1) > 0) {}
    }
    assertThat(slots.used()).isBetween(4000, 4095);
    assertThat(slots.tryAcquire("newcomer", 1)).isEqualTo(1);
  }
}
