package dev.bobbin.service.internal.disk;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.HashMap;
import java.util.Map;

/** What one application has on a node's disks, against what it may have. */
final class Quota {
  /** What a file costs beside its bytes, so that empty ones count too. */
  static final int FILE_BYTES = 4096;

  private record Usage(int life, long bytes) {}

  private final String application;
  private final long limit;
  private final Map<LocalDisk, Usage> usage = new HashMap<>();

  /** A limit of zero is none. */
  Quota(String application, long limit) {
    this.application = application;
    this.limit = limit;
  }

  /**
   * Counts bytes that are about to be written, or refuses them.
   *
   * @param optional for work that can be left undone, which must not take room from work that
   *     cannot
   */
  synchronized void charge(LocalDisk disk, long bytes, boolean optional) {
    if (limit > 0 && used() + bytes > (optional ? limit / 2 : limit)) {
      throw new StatusException(
          Status.QUOTA_EXCEEDED,
          "%s has used up its quota of %,d bytes on this node. Free data that is no longer needed, use more nodes, or raise %s on the nodes."
              .formatted(application, limit, Settings.SERVICE_QUOTA.key()));
    }
    adjust(disk, bytes);
  }

  /** Counts bytes that were found, or that went if negative. */
  synchronized void adjust(LocalDisk disk, long bytes) {
    usage.put(disk, new Usage(disk.life(), Math.max(0, usedOn(disk) + bytes)));
  }

  synchronized long used() {
    return usage.keySet().stream().mapToLong(this::usedOn).sum();
  }

  private long usedOn(LocalDisk disk) {
    Usage known = usage.get(disk);
    return known == null || known.life() != disk.life() ? 0 : known.bytes();
  }
}
