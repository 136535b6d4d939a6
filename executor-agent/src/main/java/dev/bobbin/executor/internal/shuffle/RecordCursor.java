package dev.bobbin.executor.internal.shuffle;

import org.jspecify.annotations.Nullable;

/** Steps through encoded records. */
interface RecordCursor extends AutoCloseable {

  /** Returns the next record, valid until the next call, or null at the end. */
  @Nullable RawRecord next();

  @Override
  void close();
}
