package dev.bobbin.service.internal.disk;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.file.attribute.BasicFileAttributes;

/** What changes when a file is replaced or written to. */
record FileVersion(Object key, long size, long modifiedNanos) {
  private static final long CLOCK_TICK = MILLISECONDS.toNanos(50);
  private static final long SECOND = SECONDS.toNanos(1);

  static FileVersion of(BasicFileAttributes file) {
    return new FileVersion(file.fileKey(), file.size(), file.lastModifiedTime().to(NANOSECONDS));
  }

  /**
   * Returns whether any write from now on will show. File systems keep time in ticks, some of them
   * in seconds.
   */
  boolean isSettled() {
    long age = MILLISECONDS.toNanos(System.currentTimeMillis()) - modifiedNanos;
    return age > (modifiedNanos % SECOND == 0 ? 2 * SECOND : CLOCK_TICK);
  }
}
