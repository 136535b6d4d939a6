package dev.bobbin.executor.internal.shuffle;

/** The partitions and the maps that a reader wants. Both ranges exclude their end. */
record Selection(int startPartition, int endPartition, int startMap, int endMap) {
  /** Selects one partition of every map. */
  static Selection of(int partition) {
    return new Selection(partition, partition + 1, 0, Integer.MAX_VALUE);
  }
}
