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
 * Fetches the pieces of a broadcast. A piece from elsewhere is put on this node's disk, which makes
 * the node a source for its other containers and for other nodes.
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
    return memory.getBytes(piece).orElseGet(() -> find(piece).open());
  }

  private ChunkedByteBuffer find(BlockId.BroadcastPiece piece) {
    return finder
        .find(piece, false, copy -> fetch(piece, copy))
        .orElseThrow(() -> Losses.of(piece, piece.name() + " is not stored anywhere", null));
  }

  private Optional<ChunkedByteBuffer> fetch(BlockId.BroadcastPiece piece, BlockFinder.Copy copy) {
    ChunkedByteBuffer frames;
    try (Records<ChunkedByteBuffer> one =
        finder.read(piece, copy, PieceFetcher::verified).orElse(null)) {
      if (one == null) {
        return Optional.empty();
      }
      frames = one.next();
    }
    if (!copy.isOn(finder.ownNode().node())) {
      counters.add(Counter.BROADCAST_BYTES_REMOTE, frames.size());
    }
    if (!copy.equals(finder.ownNode())) {
      try {
        cache.putFrames(piece, StorageLevel.DISK_ONLY, frames);
      } catch (StatusException e) {
        LOG.warn("Cannot keep {} on this node: {}", piece.name(), e.getMessage());
        // End the lease so the node's next executor can try, unless the put may have succeeded.
        if (FailureKind.of(e) != FailureKind.UNREACHABLE) {
          finder.reportAbsent(piece, finder.ownNode().node());
        }
      }
    }
    return Optional.of(frames);
  }

  /** Reads and verifies a whole piece, so that damage never spreads and another source is tried. */
  private static Records<ChunkedByteBuffer> verified(InputStream download) {
    ChunkedByteBuffer.Builder frames = new ChunkedByteBuffer.Builder();
    try (FrameReader reader = new FrameReader(download)) {
      Io.run(() -> reader.copyFrames(frames));
    }
    return LazyRecords.from(List.of(frames.build()).iterator(), () -> {});
  }
}
