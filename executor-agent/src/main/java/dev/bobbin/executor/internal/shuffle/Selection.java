package dev.bobbin.executor.internal.shuffle;

/** Which partitions of which maps a reader wants. Both ranges leave out their end. */
record Selection(int startPartition, int endPartition, int startMap, int endMap) {}
