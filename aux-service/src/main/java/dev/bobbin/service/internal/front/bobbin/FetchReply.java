package dev.bobbin.service.internal.front.bobbin;

import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.service.internal.front.RangeReply;
import dev.bobbin.service.internal.output.RequestedOutputs;
import dev.bobbin.service.internal.output.ShuffleFetch;
import dev.bobbin.service.internal.output.ShuffleStore;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Sends a fetch as segment headers and bytes. A block costs no message and no thread hand-off. */
final class FetchReply implements Reply.Source {
  private final ShuffleFetch fetch;
  private final byte[] header = new byte[SegmentHeader.MAX_BYTES];
  private @Nullable FileRange sending;

  FetchReply(ShuffleStore store, FetchShuffle request) {
    RequestedOutputs outputs =
        new RequestedOutputs(
            request.getShuffle(),
            request.getMapsList(),
            request.getAttemptsList(),
            ProtocolLimits.MAX_MAPS_PER_FETCH);
    int start = request.getStartPartition();
    int end = request.getEndPartition();
    fetch =
        new ShuffleFetch(store, outputs, request.getPartitions(), start, end, request.getSkip());
  }

  @Override
  public boolean fill(Batch batch) throws IOException {
    ShuffleFetch.Listener headers =
        (map, start, end, length, moreFollow) -> {
          batch.countBlock();
          batch.write(
              header, 0, new SegmentHeader(map, start, end, length, moreFollow).write(header, 0));
        };
    try {
      while (batch.room() > 0) {
        if (sending == null) {
          sending = fetch.next(headers);
          if (sending == null) {
            return false;
          }
        } else if (!RangeReply.send(sending, batch)) {
          sending.close();
          sending = null;
          if (batch.isOverdue()) {
            break;
          }
        }
      }
      return true;
    } catch (StatusException e) {
      throw fetch.failed(e);
    }
  }

  @Override
  public void close() {
    if (sending != null) {
      sending.close();
    }
    fetch.close();
  }
}
