package dev.bobbin.job.internal.executor;

import dev.bobbin.executor.internal.broadcast.Broadcasts;
import dev.bobbin.executor.internal.cache.BlockCache;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.shuffle.ShuffleContext;
import dev.bobbin.protocol.internal.ExecutorId;

/** The parts of an executor's storage that tasks read and write through. */
record TaskStorage(
    ExecutorId executor,
    BlockCache cache,
    Broadcasts broadcasts,
    ShuffleContext shuffles,
    LineageClient lineage) {
  Encoding encoding() {
    return shuffles.encoding();
  }
}
