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
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One request to one node, read as one segment after another. Reading gives -1 at the end of each,
 * until {@link #nextSegment} moves on.
 */
final class NodeFetch extends BulkInputStream {
  private final NodeOutputs node;
  private final FetchShuffle request;
  private @Nullable Download download;
  private final int[] maps;

  /** For each map, the partition up to which headers have come. */
  private final int[] reached;

  private final Queue<SegmentHeader> announced = new ArrayDeque<>();
  private int unfinished;

  /** The index of the map whose bytes are being read, or -1 between segments. */
  private int reading = -1;

  private long left;
  private long bytes;

  /** {@code node} lists all of the shuffle's outputs there, of which the request names some. */
  NodeFetch(NodeOutputs node, FetchShuffle request) {
    this.node = node;
    this.request = request;
    maps = new int[request.getMapsCount()];
    Arrays.setAll(maps, request::getMaps);
    reached = new int[maps.length];
    Arrays.fill(reached, request.getStartPartition());
    unfinished = maps.length;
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

  /** Moves to the next segment; false once all that was asked for has come. */
  boolean nextSegment() {
    Download in = requireNonNull(download);
    reading = -1;
    if (announced.isEmpty() && unfinished == 0) {
      if (in.hasMore()) {
        throw StatusException.corrupt("The answer holds more than was asked for");
      }
      return false;
    }
    for (boolean more = announced.isEmpty(); more; ) {
      SegmentHeader header = Io.call(() -> SegmentHeader.read(in));
      expect(header);
      more = header.moreFollow();
    }
    SegmentHeader header = announced.remove();
    reading = Arrays.binarySearch(maps, header.map());
    left = header.length();
    return true;
  }

  private void expect(SegmentHeader header) {
    int index = Arrays.binarySearch(maps, header.map());
    if (index < 0
        || header.start() != reached[index]
        || header.end() > request.getEndPartition()
        || announced.size() == SegmentHeader.MAX_RUN) {
      throw StatusException.corrupt("The answer has " + header + ", which is not due");
    }
    reached[index] = header.end();
    unfinished -= header.end() == request.getEndPartition() ? 1 : 0;
    announced.add(header);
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
    int index =
        reading >= 0
            ? reading
            : IntStream.range(0, maps.length)
                .filter(i -> reached[i] < request.getEndPartition())
                .findFirst()
                .orElse(maps.length - 1);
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
