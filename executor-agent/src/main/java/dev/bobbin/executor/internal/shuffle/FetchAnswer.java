package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Reads a node's answer to one fetch, and checks that it holds exactly what was requested. */
final class FetchAnswer implements AutoCloseable {
  private final Download download;
  private final int[] maps;
  private final int endPartition;

  /** For each map, the partition up to which headers have arrived. */
  private final int[] reached;

  private final Queue<SegmentHeader> announced = new ArrayDeque<>();
  private int unfinished;
  private long left;

  FetchAnswer(Download download, FetchShuffle request) {
    this.download = download;
    maps = new int[request.getMapsCount()];
    Arrays.setAll(maps, request::getMaps);
    endPartition = request.getEndPartition();
    reached = new int[maps.length];
    Arrays.fill(reached, request.getStartPartition());
    unfinished = maps.length;
  }

  /** Returns the next segment, or null after the last. The current one must have been read. */
  @Nullable SegmentHeader nextSegment() {
    if (announced.isEmpty() && unfinished == 0) {
      if (download.hasMore()) {
        throw StatusException.corrupt("The answer holds more than was asked for");
      }
      return null;
    }
    for (boolean more = announced.isEmpty(); more; ) {
      SegmentHeader header = Io.call(() -> SegmentHeader.read(download));
      expect(header);
      more = header.moreFollow();
    }
    SegmentHeader header = announced.remove();
    left = header.length();
    return header;
  }

  private void expect(SegmentHeader header) {
    int index = Arrays.binarySearch(maps, header.map());
    if (index < 0
        || header.start() != reached[index]
        || header.end() > endPartition
        || announced.size() == SegmentHeader.MAX_RUN) {
      throw StatusException.corrupt("The answer has " + header + ", which is not due");
    }
    reached[index] = header.end();
    unfinished -= header.end() == endPartition ? 1 : 0;
    announced.add(header);
  }

  /** Reads at least one byte, going on to the next segment if this one has none left. */
  int read(byte[] target, int offset, int length) {
    while (left == 0) {
      if (nextSegment() == null) {
        throw StatusException.corrupt("The answer holds less than was announced");
      }
    }
    int read = download.read(target, offset, (int) Math.min(length, left));
    if (read < 0) {
      throw StatusException.corrupt("The answer ends " + left + " bytes early");
    }
    left -= read;
    return read;
  }

  @Override
  public void close() {
    download.close();
  }
}
