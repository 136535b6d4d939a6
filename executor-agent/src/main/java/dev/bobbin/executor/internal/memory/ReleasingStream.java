package dev.bobbin.executor.internal.memory;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.executor.internal.io.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** A stream over pinned memory. The first close unpins it, and later reads fail. */
final class ReleasingStream extends BulkInputStream {
  private final Runnable release;

  @GuardedBy("this")
  private @Nullable InputStream in;

  ReleasingStream(InputStream in, Runnable release) {
    this.in = in;
    this.release = release;
  }

  @Override
  protected synchronized int readSome(byte[] target, int offset, int length) throws IOException {
    if (in == null) {
      throw new IllegalStateException("The stream is closed");
    }
    return in.read(target, offset, length);
  }

  @Override
  public synchronized void close() {
    if (in != null) {
      in = null;
      release.run();
    }
  }
}
