package dev.bobbin.service.internal.storage.disk;

import java.time.Duration;

/**
 * The limits on what a node stores, and on the caches through which it reads.
 *
 * @param largeCopies how many large copies may run at once
 * @param idleTime after which a file that nobody reads is closed
 * @param quotaBytes for each application; zero for none
 * @param offlinePercent the usage at which YARN takes a disk offline
 * @param offlineFreeBytes the free space at which YARN takes a disk offline
 * @param reservePercent the share of a disk by which Bobbin stays clear of both
 */
public record DiskLimits(
    int largeCopies,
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
