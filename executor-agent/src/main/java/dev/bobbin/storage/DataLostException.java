package dev.bobbin.storage;

import dev.bobbin.block.StorageException;
import org.jspecify.annotations.Nullable;

/**
 * Reports that stored data is missing, damaged, unreadable for too long, or unreachable for the
 * master too; {@link #reason} says which. The master has been told, so the caller only has to make
 * the data again: run the missing maps, recompute the block, or broadcast the value.
 */
public final class DataLostException extends StorageException {
  private static final long serialVersionUID = 1;

  /** What was lost. */
  public enum Kind {
    /** A partition of a cached dataset. */
    DATASET,
    /** The output of one or more maps. */
    SHUFFLE,
    /** A piece of a broadcast. */
    BROADCAST
  }

  private final Kind kind;
  private final int id;

  /** Creates an exception about the dataset, shuffle or broadcast with this id. */
  public DataLostException(Kind kind, int id, String message, @Nullable Throwable cause) {
    super(
        cause instanceof StorageException known ? known.reason() : Reason.MISSING, message, cause);
    this.kind = kind;
    this.id = id;
  }

  /** Returns what kind of data was lost. */
  public Kind kind() {
    return kind;
  }

  /** Returns the id of the dataset, shuffle or broadcast. */
  public int id() {
    return id;
  }
}
