package dev.bobbin.service.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Limits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.MeasureShuffle;
import dev.bobbin.protocol.internal.wire.PartitionSizes;
import dev.bobbin.service.internal.disk.DiskStore;
import java.io.IOException;
import java.util.Arrays;

/** Adds up, from their indexes, how many bytes some map outputs hold for each partition. */
final class ShuffleSizes {
  private ShuffleSizes() {}

  static PartitionSizes of(DiskStore store, MeasureShuffle request) throws IOException {
    int partitions = Limits.checkPartitions(request.getPartitions());
    if (request.getMapsCount() != request.getAttemptsCount()
        || request.getMapsCount() > Limits.mapsPerMeasurement(partitions)) {
      throw StatusException.invalid(
          "A measurement names up to "
              + Limits.mapsPerMeasurement(partitions)
              + " maps, with one attempt each");
    }
    long[] totals = new long[partitions];
    for (int i = 0; i < request.getMapsCount(); i++) {
      store.addSizes(
          new BlockId.ShuffleData(request.getShuffle(), request.getMaps(i), request.getAttempts(i)),
          totals);
    }
    PartitionSizes.Builder sizes = PartitionSizes.newBuilder();
    Arrays.stream(totals).forEach(sizes::addBytes);
    return sizes.build();
  }
}
