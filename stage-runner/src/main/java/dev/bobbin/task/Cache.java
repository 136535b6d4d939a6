package dev.bobbin.task;

import dev.bobbin.storage.Handle;

/**
 * A dataset whose partitions are computed when first read, and then stored. Bobbin implements it.
 */
public interface Cache<T> extends Handle {

  /** Returns the number of partitions. */
  int partitions();
}
