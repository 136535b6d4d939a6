package dev.bobbin.block;

import org.jspecify.annotations.Nullable;

/** A storage operation failed. The message names the cause. */
public class StorageException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Creates an exception with a message and, if there is one, a cause. */
  public StorageException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
