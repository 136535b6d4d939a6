package dev.bobbin.service.internal.disk;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.FailureKind;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * Repeats file operations that no client can repeat, and whose failure would cost stored blocks.
 * Operations that fail one after another share one time limit, so a dead disk is waited for once.
 * It blocks, so no event loop may use it.
 */
public final class IoRetries {
  private static final Duration LIMIT = Duration.ofSeconds(5);
  private static final long PAUSE_NANOS = MILLISECONDS.toNanos(50);

  private volatile boolean failing;
  private volatile long failingSince;

  /** Returns the first result, or throws the last failure. A missing file is not waited for. */
  public <T> T call(DiskStore.Creation<T> operation) throws IOException {
    while (true) {
      try {
        T result = operation.run();
        failing = false;
        return result;
      } catch (IOException e) {
        if (FailureKind.of(e).provesLoss() || !hasTimeLeft()) {
          throw e;
        }
      }
      LockSupport.parkNanos(PAUSE_NANOS);
    }
  }

  public void run(NodeStorage.Chore operation) throws IOException {
    call(
        () -> {
          operation.run();
          return true;
        });
  }

  private boolean hasTimeLeft() {
    if (!failing) {
      failingSince = System.nanoTime();
      failing = true;
    }
    return System.nanoTime() - failingSince < LIMIT.toNanos();
  }
}
