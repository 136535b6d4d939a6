package dev.bobbin.block;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A storage operation failed. The message names the cause, and {@link #reason} classifies it. */
public class StorageException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why an operation failed. Later releases may add reasons. */
  public enum Reason {
    /** The data does not exist, or no longer does. */
    MISSING,
    /** Bytes failed their checksum, or do not have their format. */
    DAMAGED,
    /** A node, another container or the master cannot be reached. */
    UNREACHABLE,
    /** A file could not be read or written. What was stored may still be whole. */
    IO_ERROR,
    /** A node or container stayed overloaded. */
    BUSY,
    /** The application has used up its share of a node's disks. */
    QUOTA_EXCEEDED,
    /** A node's disks are full. */
    NO_ROOM,
    /** This container was declared lost, or belongs to an earlier attempt. It should exit. */
    FENCED,
    /** The peer did not accept the application's secret, or could not prove that it has it. */
    UNAUTHENTICATED,
    /** The request is wrong, or past a limit. Repeating it cannot help. */
    INVALID_REQUEST,
    /** The thread was interrupted. */
    CANCELLED,
    /** None of the other reasons applies. */
    OTHER
  }

  private final Reason reason;

  /** Creates an exception whose reason is that of its cause, or else {@link Reason#OTHER}. */
  public StorageException(String message, @Nullable Throwable cause) {
    this(
        cause instanceof StorageException known
            ? known.reason
            : cause instanceof IOException ? Reason.IO_ERROR : Reason.OTHER,
        message,
        cause);
  }

  /** Creates an exception with a reason, a message and, if there is one, a cause. */
  public StorageException(Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
  }

  /** Returns why the operation failed. */
  public final Reason reason() {
    return reason;
  }
}
