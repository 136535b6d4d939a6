package dev.bobbin.service.internal.storage.disk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.settings.Settings;
import java.util.HashMap;
import java.util.Map;

/** Counts one application's bytes on the node's disks, and enforces its limit. */
public final class Quota {
  /** The charge for each file on top of its bytes, so that empty files count too. */
  public static final int FILE_BYTES = 4096;

  private record Usage(int generation, long bytes) {}

  public final String application;
  private final long limit;

  @GuardedBy("this")
  private final Map<LocalDisk, Usage> usage = new HashMap<>();

  /** Creates an empty count. A limit of zero means no limit. */
  public Quota(String application, long limit) {
    this.application = application;
    this.limit = limit;
  }

  /**
   * Counts bytes that are about to be written, or throws if they exceed the quota.
   *
   * @param optional for work that can be skipped, which leaves half the quota for other work
   */
  public synchronized void charge(LocalDisk disk, long bytes, boolean optional) {
    if (limit > 0 && used() + bytes > (optional ? limit / 2 : limit)) {
      throw StatusException.quotaExceeded(
          "%s has used up its quota of %,d bytes on this node. Free data that is no longer needed, use more nodes, or raise %s on the nodes."
              .formatted(application, limit, Settings.SERVICE_QUOTA.key()));
    }
    adjust(disk, bytes);
  }

  /** Corrects the count without a check: up for files that were found, down for deleted ones. */
  public synchronized void adjust(LocalDisk disk, long bytes) {
    // The generation is read first, so that a write-off meanwhile also voids the new entry.
    usage.put(disk, new Usage(disk.generation(), Math.max(0, usedOn(disk) + bytes)));
  }

  public synchronized long used() {
    return usage.keySet().stream().mapToLong(this::usedOn).sum();
  }

  /** Returns the bytes on one disk since it was last written off. */
  private synchronized long usedOn(LocalDisk disk) {
    Usage known = usage.get(disk);
    return known == null || known.generation() != disk.generation() ? 0 : known.bytes();
  }
}
