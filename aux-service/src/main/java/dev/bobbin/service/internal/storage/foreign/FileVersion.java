package dev.bobbin.service.internal.storage.foreign;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.file.attribute.BasicFileAttributes;

/** The attributes that change when a file is replaced or written to. */
record FileVersion(Object key, long size, long modifiedNanos) {
  private static final long CLOCK_TICK = MILLISECONDS.toNanos(50);
  private static final long SECOND = SECONDS.toNanos(1);

  static FileVersion of(BasicFileAttributes file) {
    return new FileVersion(file.fileKey(), file.size(), file.lastModifiedTime().to(NANOSECONDS));
  }

  /**
   * Returns whether the file is old enough that another write would change its time. File systems
   * keep time in ticks, and some in whole seconds.
   */
  boolean isSettled() {
    long age = MILLISECONDS.toNanos(System.currentTimeMillis()) - modifiedNanos;
    return age > (modifiedNanos % SECOND == 0 ? 2 * SECOND : CLOCK_TICK);
  }
}
