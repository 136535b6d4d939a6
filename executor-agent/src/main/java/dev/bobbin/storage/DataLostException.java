package dev.bobbin.storage;

import dev.bobbin.block.StorageException;
import org.jspecify.annotations.Nullable;

/**
 * Stored data turned out to be missing, damaged, unreadable for too long, or in a place that the
 * master cannot reach either; {@link #reason} says which. The master has been told, so what remains
 * is to make it again: run the missing maps, recompute the block, or broadcast the value.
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
