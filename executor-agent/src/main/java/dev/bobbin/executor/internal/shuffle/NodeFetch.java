package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.BulkInputStream;
import dev.bobbin.executor.internal.format.Io;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.Status;
import org.jspecify.annotations.Nullable;

/**
 * One request to one node, read as the frames of one map after another. Reading gives -1 at the end
 * of each map's bytes, until {@link #nextMap} moves on.
 */
final class NodeFetch extends BulkInputStream {
  private final NodeOutputs node;
  private final FetchShuffle request;
  private @Nullable Download download;
  private int started;
  private boolean inMap;
  private long left;
  private long bytes;

  /** {@code node} lists all of the shuffle's outputs there, of which the request names some. */
  NodeFetch(NodeOutputs node, FetchShuffle request) {
    this.node = node;
    this.request = request;
  }

  Address node() {
    return Address.of(node.getNode());
  }

  long bytesRead() {
    return bytes;
  }

  void send(NodeClient nodes, int window) {
    download = nodes.fetch(node(), request, window);
  }

  /** Moves to the next map; false once every map that was asked for has come. */
  boolean nextMap() {
    Download in = requireNonNull(download);
    inMap = false;
    if (started == request.getMapsCount()) {
      if (in.hasMore()) {
        throw StatusException.corrupt("The answer holds more than was asked for");
      }
      return false;
    }
    SegmentHeader header = Io.call(() -> SegmentHeader.read(in));
    if (header.map() != request.getMaps(started)
        || header.partition() != request.getStartPartition()) {
      throw StatusException.corrupt(
          "Expected map %d and partition %d, but got %s"
              .formatted(request.getMaps(started), request.getStartPartition(), header));
    }
    started++;
    inMap = true;
    left = header.length();
    return true;
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) {
    if (left == 0) {
      return -1;
    }
    int read = requireNonNull(download).read(target, offset, (int) Math.min(length, left));
    if (read < 0) {
      throw StatusException.corrupt("The answer ends " + left + " bytes early");
    }
    left -= read;
    bytes += read;
    return read;
  }

  /** Returns the output that was being read, or was due next. */
  BlockId.ShuffleData current() {
    int index = Math.min(inMap ? started - 1 : started, request.getMapsCount() - 1);
    return new BlockId.ShuffleData(
        request.getShuffle(), request.getMaps(index), request.getAttempts(index));
  }

  /**
   * Returns the outputs that a failure casts doubt on: damage is one file's, anything else the
   * node's.
   */
  NodeOutputs suspects(StatusException failure) {
    return failure.status() == Status.CORRUPT
        ? NodeOutputs.newBuilder()
            .setNode(node.getNode())
            .addMaps(current().map())
            .addAttempts(current().attempt())
            .build()
        : node;
  }

  @Override
  public void close() {
    if (download != null) {
      download.close();
    }
  }
}
