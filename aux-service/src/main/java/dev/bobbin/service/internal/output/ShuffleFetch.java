package dev.bobbin.service.internal.output;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Walks through a range of partitions of many map outputs, merged or not, even while they are being
 * merged. An unmerged output costs two cache look-ups and no more.
 */
public final class ShuffleFetch implements AutoCloseable {
  /** Is told whose bytes come next. The segments of a map tile the requested range, in order. */
  public interface Listener {
    /**
     * Announces a map's bytes for partitions {@code start} until {@code end}.
     *
     * @param moreFollow whether the same range holds another segment after this one
     */
    void segment(int map, int start, int end, long length, boolean moreFollow);
  }

  private final ShuffleStore store;
  private final OwnOutputs originals;
  private final RequestedOutputs wanted;
  private final int start;
  private final int end;
  private final long skip;
  private @Nullable MergedFetch merged;

  /**
   * Checks the request. It opens no output yet.
   *
   * @param skip the bytes to leave out, to resume a fetch of a single map
   */
  public ShuffleFetch(
      ShuffleStore store, RequestedOutputs wanted, int partitions, int start, int end, long skip) {
    if (skip < 0 || (skip > 0 && wanted.size() != 1)) {
      throw StatusException.invalid("Only a fetch of one map can skip bytes");
    }
    if (start < 0 || start >= end || end > partitions) {
      throw StatusException.invalid(
          "Partitions %d until %d are not a range within %d".formatted(start, end, partitions));
    }
    store.load();
    this.store = store;
    this.wanted = wanted;
    this.start = start;
    this.end = end;
    this.skip = skip;
    originals = new OwnOutputs(store.originals, partitions);
  }

  /** Announces the next segments. Returns their bytes for the caller to close, or null if done. */
  public @Nullable FileRange next(Listener listener) throws IOException {
    while (true) {
      FileRange range = merged == null ? null : merged.next(listener);
      if (range != null) {
        return range;
      }
      merged = null;
      BlockId.ShuffleData output = wanted.peek();
      if (output == null) {
        return null;
      }
      MergedOutput holder = store.catalog.holderOf(output);
      if (holder != null) {
        BitSet slots = wanted.takeAllIn(holder, originals.partitions());
        merged = new MergedFetch(store.merged, holder, slots, start, end, skip);
      } else if ((range = openOriginal(output)) != null) {
        wanted.takeFirst();
        listener.segment(output.map(), start, end, range.remaining(), false);
        return range;
      }
    }
  }

  /** Returns null if the output has been merged meanwhile. */
  private @Nullable FileRange openOriginal(BlockId.ShuffleData output) throws IOException {
    FileRange range;
    try {
      range = originals.open(output, start, end);
    } catch (StatusException | NoSuchFileException e) {
      if (store.searchHolderOf(output) == null) {
        throw e;
      }
      return null;
    }
    try {
      range.skip(skip);
      return range;
    } catch (StatusException pastTheEnd) {
      range.close();
      throw pastTheEnd;
    }
  }

  /** Passes a failure of {@link #next}, or of reading its range, to {@link ShuffleStore#failed}. */
  public StatusException failed(StatusException failure) {
    return merged == null ? failure : store.failed(merged.merged, failure);
  }

  @Override
  public void close() {
    if (merged != null) {
      merged.close();
    }
  }
}
