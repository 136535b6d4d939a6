package dev.bobbin.service.internal.output;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;

/**
 * Reads unmerged map outputs from the service's own files.
 *
 * @param partitions how many the reader expects; an output with another number is refused
 */
record OwnOutputs(DiskStore store, int partitions) implements MapOutputSource<BlockId.ShuffleData> {
  @Override
  public FileRange open(BlockId.ShuffleData output, int start, int end) throws IOException {
    return store.getPartitions(output, partitions, start, end);
  }

  @Override
  public void addSizes(BlockId.ShuffleData output, int first, long[] totals) throws IOException {
    store.addSizes(output, partitions, first, totals);
  }
}
