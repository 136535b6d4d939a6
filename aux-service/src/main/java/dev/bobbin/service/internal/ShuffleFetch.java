package dev.bobbin.service.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Limits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.service.internal.disk.DiskStore;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Answers a reducer's one request to this node: for each map, a header and that map's bytes of the
 * partition range. A block costs two cache look-ups and one read, and no message or thread
 * hand-off.
 */
final class ShuffleFetch implements Reply.Source {
  private final DiskStore store;
  private final FetchShuffle request;
  private final byte[] header = new byte[SegmentHeader.MAX_BYTES];
  private int nextMap;
  private @Nullable FileRange sending;

  ShuffleFetch(DiskStore store, FetchShuffle request) {
    if (request.getMapsCount() != request.getAttemptsCount()
        || request.getMapsCount() > Limits.MAX_MAPS_PER_FETCH) {
      throw StatusException.invalid(
          "A fetch names up to " + Limits.MAX_MAPS_PER_FETCH + " maps, with one attempt each");
    }
    if (request.getStartPartition() < 0
        || request.getStartPartition() >= request.getEndPartition()
        || request.getEndPartition() > request.getPartitions()) {
      throw StatusException.invalid(
          "Partitions %d until %d are not a range within %d"
              .formatted(
                  request.getStartPartition(), request.getEndPartition(), request.getPartitions()));
    }
    this.store = store;
    this.request = request;
  }

  @Override
  public boolean fill(Batch batch) throws IOException {
    while (batch.room() > 0 && hasMore()) {
      if (sending == null) {
        int map = request.getMaps(nextMap);
        BlockId.ShuffleData output =
            new BlockId.ShuffleData(request.getShuffle(), map, request.getAttempts(nextMap));
        nextMap++;
        sending =
            store.getPartitions(
                output,
                request.getPartitions(),
                request.getStartPartition(),
                request.getEndPartition());
        batch.write(
            header,
            0,
            new SegmentHeader(map, request.getStartPartition(), sending.remaining()).write(header));
      }
      if (!sending.fill(batch)) {
        close();
      }
    }
    return hasMore();
  }

  private boolean hasMore() {
    return sending != null || nextMap < request.getMapsCount();
  }

  @Override
  public void close() {
    if (sending != null) {
      sending.close();
      sending = null;
    }
  }
}
