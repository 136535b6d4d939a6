package dev.bobbin.protocol.internal;

import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;

/**
 * Classifies a failed read by what it proves about the data. All code that deletes a file or
 * withdraws a location from the master after a failure decides by this type.
 */
public enum FailureKind {
  /** The holder reports that it does not have the data. Its location is withdrawn. */
  MISSING,

  /** The stored bytes fail a check. The location is withdrawn, and the file may be deleted. */
  DAMAGED,

  /**
   * An I/O error, which may be transient, so the read is retried for some seconds. The file is
   * never deleted. If the error lasts, the location is withdrawn only where the data can be
   * recomputed.
   */
  UNREADABLE,

  /**
   * The holder does not answer, which may be the reader's own fault. The data counts as missing
   * only if the master cannot reach the holder either. If the holder answers other calls but not
   * the read, the data counts as unreadable.
   */
  UNREACHABLE,

  /** The failure says nothing about the data, so nothing is deleted or withdrawn. */
  OTHER;

  /** Classifies the failure of a call, or of a read of a local file. */
  public static FailureKind of(Throwable failure) {
    if ((failure instanceof UncheckedIOException ? failure.getCause() : failure)
        instanceof NoSuchFileException) {
      return MISSING;
    }
    return switch (StatusException.of(failure).reason()) {
      case MISSING -> MISSING;
      case DAMAGED -> DAMAGED;
      case IO_ERROR -> UNREADABLE;
      case UNREACHABLE -> UNREACHABLE;
      default -> OTHER;
    };
  }

  /** Returns whether the data is known to be gone, so that what is left of it may be deleted. */
  public boolean provesLoss() {
    return this == MISSING || this == DAMAGED;
  }
}
