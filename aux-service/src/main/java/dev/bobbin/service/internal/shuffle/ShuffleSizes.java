package dev.bobbin.service.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.MeasureShuffle;
import dev.bobbin.protocol.internal.wire.PartitionSizes;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Adds up, from their indexes and tables, how many bytes some map outputs hold for each partition.
 */
final class ShuffleSizes {
  private ShuffleSizes() {}

  static PartitionSizes of(ShuffleStore store, MeasureShuffle request) throws IOException {
    int partitions = ProtocolLimits.checkPartitions(request.getPartitions());
    WantedOutputs wanted =
        new WantedOutputs(
            request.getShuffle(),
            request.getMapsList(),
            request.getAttemptsList(),
            ProtocolLimits.mapsPerMeasurement(partitions));
    long[] totals = new long[partitions];
    for (BlockId.ShuffleData output; (output = wanted.peek()) != null; ) {
      MergedOutput holder = store.holderOf(output);
      if (holder != null) {
        addMerged(store, holder, wanted.takeAllIn(holder, partitions), totals);
      } else if (addOriginal(store, output, totals)) {
        wanted.takeFirst();
      }
    }
    PartitionSizes.Builder sizes = PartitionSizes.newBuilder();
    Arrays.stream(totals).forEach(sizes::addBytes);
    return sizes.build();
  }

  /** Returns false, having added nothing, if the output was merged meanwhile. */
  private static boolean addOriginal(ShuffleStore store, BlockId.ShuffleData output, long[] totals)
      throws IOException {
    long[] sizes = new long[totals.length];
    try {
      store.originals.addSizes(output, totals.length, 0, sizes);
    } catch (StatusException | NoSuchFileException e) {
      if (store.searchHolderOf(output) == null) {
        throw e;
      }
      return false;
    }
    add(sizes, totals);
    return true;
  }

  private static void addMerged(
      ShuffleStore store, MergedOutput merged, BitSet slots, long[] totals) throws IOException {
    for (int slot : slots.stream().toArray()) {
      int section = merged.sectionOfSizes(slot);
      try (FileRange range = merged.open(store.merged, section)) {
        add(SizeTable.read(range, totals.length, section, merged.id), totals);
      } catch (StatusException e) {
        throw store.failed(merged, e);
      }
    }
  }

  private static void add(long[] sizes, long[] totals) {
    Arrays.setAll(totals, partition -> totals[partition] + sizes[partition]);
  }
}
