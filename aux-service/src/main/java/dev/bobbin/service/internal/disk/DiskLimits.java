package dev.bobbin.service.internal.disk;

import java.time.Duration;

/**
 * The bounds on what a node stores, and on what it keeps at hand to read it.
 *
 * @param longCopies how many large joins may run at once
 * @param idleTime after which a file that nobody reads is closed
 * @param quotaBytes for each application; zero for none
 * @param offlinePercent how full YARN lets a disk get
 * @param offlineFreeBytes how little free space YARN lets a disk have
 * @param reservePercent how far Bobbin stays from both
 */
public record DiskLimits(
    int longCopies,
    int openFiles,
    Duration idleTime,
    long indexCacheBytes,
    long maxBlockBytes,
    long quotaBytes,
    double offlinePercent,
    long offlineFreeBytes,
    int reservePercent) {
  /** Returns how much of a disk has to stay free. */
  long freeBytesOf(long diskBytes) {
    return (long)
        (Math.max((double) offlineFreeBytes, diskBytes * (100 - offlinePercent) / 100)
            + diskBytes * (reservePercent / 100.0));
  }
}
