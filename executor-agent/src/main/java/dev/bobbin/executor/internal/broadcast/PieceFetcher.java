package dev.bobbin.executor.internal.broadcast;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cache.BlockCache;
import dev.bobbin.executor.internal.cache.BlockFinder;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.format.FrameReader;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.executor.internal.memory.ChunkedByteBuffer;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets the pieces of a broadcast. One that had to come from elsewhere is put on this node's disk,
 * which makes the node a source for its other containers, for later ones, and for other nodes.
 */
public final class PieceFetcher {
  private static final Logger LOG = LoggerFactory.getLogger(PieceFetcher.class);

  private final MemoryStore memory;
  private final BlockFinder finder;
  private final BlockCache cache;
  private final Counters counters;

  public PieceFetcher(MemoryStore memory, BlockFinder finder, BlockCache cache, Counters counters) {
    this.counters = counters;
    this.memory = memory;
    this.finder = finder;
    this.cache = cache;
  }

  /** Returns a piece's frames. */
  InputStream open(BlockId.BroadcastPiece piece) {
    return memory
        .getBytes(piece)
        .or(
            () ->
                finder.find(piece, false, copy -> fetch(piece, copy)).map(ChunkedByteBuffer::open))
        .orElseThrow(
            () ->
                Losses.of(
                    BlockGroup.broadcast(piece.broadcast()),
                    piece.name() + " is not stored anywhere",
                    null));
  }

  private Optional<ChunkedByteBuffer> fetch(BlockId.BroadcastPiece piece, BlockFinder.Copy copy) {
    Optional<ChunkedByteBuffer> frames =
        finder
            .read(piece, copy, PieceFetcher::verified)
            .map(
                one -> {
                  try (one) {
                    return one.next();
                  }
                });
    if (frames.isPresent() && !copy.isOn(finder.ownNode().node())) {
      counters.add(Counter.BROADCAST_BYTES_REMOTE, frames.get().size());
    }
    if (frames.isPresent() && !copy.equals(finder.ownNode())) {
      try {
        cache.putFrames(piece, StorageLevel.DISK_ONLY, frames.get());
      } catch (StatusException e) {
        LOG.warn("Cannot keep {} on this node: {}", piece.name(), e.getMessage());
        // This lets the next executor of this node try. A node that was not reached may have the
        // piece.
        if (FailureKind.of(e) != FailureKind.UNREACHABLE) {
          finder.reportAbsent(piece, finder.ownNode().node());
        }
      }
    }
    return frames;
  }

  /**
   * Reads a whole piece and checks it, so that damage means trying another source, and never
   * spreads.
   */
  private static Records<ChunkedByteBuffer> verified(InputStream download) {
    return Io.call(
        () -> {
          ChunkedByteBuffer.Builder builder = new ChunkedByteBuffer.Builder();
          try (download) {
            new FrameReader(download).copyFrames(builder);
          }
          ChunkedByteBuffer frames = builder.build();
          return LazyRecords.from(List.of(frames).iterator(), () -> {});
        });
  }
}
