package dev.bobbin.protocol.internal;

import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;

/**
 * What a failed read says about the data, and so what may be done to it. Whoever deletes a file or
 * withdraws a location from the master after a failure decides by this type.
 */
public enum FailureKind {
  /** The holder has looked, and the data is not there. Its location is withdrawn. */
  MISSING,

  /** The stored bytes fail a check. The location is withdrawn, and the file may be deleted. */
  DAMAGED,

  /**
   * An I/O error, which may pass, so the read is repeated for some seconds. The file is never
   * deleted. If the error lasts, the location is withdrawn only where the data can be made again.
   */
  UNREADABLE,

  /**
   * The holder does not answer, which may be the reader's own fault. The data counts as missing
   * only if the master cannot reach the holder either. If the holder answers all but the read, it
   * counts as unreadable.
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
