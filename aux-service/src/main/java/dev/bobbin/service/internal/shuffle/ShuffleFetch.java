package dev.bobbin.service.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/**
 * Answers a reducer's one request to this node. An unmerged block costs a header, two cache
 * look-ups and one read, and no message or thread hand-off.
 */
final class ShuffleFetch implements Reply.Source {
  private final ShuffleStore store;
  private final WantedOutputs wanted;
  private final int partitions;
  private final int start;
  private final int end;
  private final byte[] header = new byte[SegmentHeader.MAX_BYTES];
  private @Nullable MergedFetch merged;
  private @Nullable FileRange sending;
  private final long skip;

  ShuffleFetch(ShuffleStore store, FetchShuffle request) {
    this.store = store;
    wanted =
        new WantedOutputs(
            request.getShuffle(),
            request.getMapsList(),
            request.getAttemptsList(),
            ProtocolLimits.MAX_MAPS_PER_FETCH);
    partitions = request.getPartitions();
    start = request.getStartPartition();
    end = request.getEndPartition();
    skip = request.getSkip();
    if (skip < 0 || (skip > 0 && request.getMapsCount() != 1)) {
      throw StatusException.invalid("Only a fetch of one map can skip bytes");
    }
    if (start < 0 || start >= end || end > partitions) {
      throw StatusException.invalid(
          "Partitions %d until %d are not a range within %d".formatted(start, end, partitions));
    }
  }

  @Override
  public boolean fill(Batch batch) throws IOException {
    try {
      return send(batch);
    } catch (StatusException e) {
      throw merged == null ? e : store.failed(merged.merged, e);
    }
  }

  private boolean send(Batch batch) throws IOException {
    while (batch.room() > 0) {
      if (sending != null) {
        if (!sending.fill(batch)) {
          sending.close();
          sending = null;
          if (batch.isOverdue()) {
            break;
          }
        }
      } else if (merged != null) {
        sending = merged.next(batch);
        merged = sending == null ? null : merged;
      } else if (!startNext(batch)) {
        return false;
      }
    }
    return true;
  }

  private boolean startNext(Batch batch) throws IOException {
    BlockId.ShuffleData output = wanted.peek();
    if (output == null) {
      return false;
    }
    MergedOutput holder = store.holderOf(output);
    if (holder != null) {
      merged =
          new MergedFetch(
              store.merged, holder, wanted.takeAllIn(holder, partitions), start, end, skip);
      return true;
    }
    try {
      sending = store.originals.getPartitions(output, partitions, start, end);
    } catch (StatusException | NoSuchFileException e) {
      if (store.searchHolderOf(output) == null) {
        throw e;
      }
      // It was merged just now.
      return true;
    }
    wanted.takeFirst();
    sending.skip(skip);
    batch.countBlock();
    batch.write(
        header,
        0,
        new SegmentHeader(output.map(), start, end, sending.remaining(), false).write(header, 0));
    return true;
  }

  @Override
  public void close() {
    if (sending != null) {
      sending.close();
    }
    if (merged != null) {
      merged.close();
    }
  }
}
