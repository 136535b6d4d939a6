package dev.bobbin.service.internal.storage.disk;

import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.Retry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Helpers for file I/O: complete positional reads, and retries. */
public final class FileIo {
  private static final Duration RETRY_TIMEOUT = Duration.ofSeconds(5);

  private FileIo() {}

  /** Returns a policy for {@link #retrying}. Calls that share one wait for a dead disk once. */
  public static Retry newRetry(LongSupplier nanoClock) {
    return new Retry(Duration.ofMillis(50), Duration.ofMillis(100), nanoClock);
  }

  /**
   * Repeats an operation after I/O errors, for a few seconds. It is for work that no client can
   * repeat, and whose failure would cost stored blocks. A missing file is not retried. It blocks,
   * so no event loop may call it.
   */
  public static <T> T retrying(Retry retry, Io.Call<T> operation) throws IOException {
    while (true) {
      try {
        T result = operation.call();
        retry.reset();
        return result;
      } catch (IOException e) {
        if (FailureKind.of(e).provesLoss() || !retry.isWithin(RETRY_TIMEOUT)) {
          throw e;
        }
      }
      retry.pause();
    }
  }

  /** Fills the buffer, or as much of it as the file has, and flips it. */
  public static ByteBuffer read(FileChannel file, ByteBuffer buffer, long position)
      throws IOException {
    while (buffer.hasRemaining()) {
      int read = file.read(buffer, position);
      if (read < 0) {
        break;
      }
      position += read;
    }
    return buffer.flip();
  }
}
