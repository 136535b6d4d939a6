package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.NodeRetries;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads one node's part of a selection, segment by segment. A read returns -1 at the end of each,
 * until {@link #nextSegment} is called.
 *
 * <p>That takes one request, unless the answer breaks off. Then it requests the rest of the current
 * segment, and after that what is outstanding of the other maps, so each byte is returned once. A
 * map's bytes are the same whether or not the node has merged them meanwhile.
 */
final class NodeFetch implements AutoCloseable {
  private final ShuffleContext context;
  private final NodeOutputs node;
  private final FetchShuffle whole;
  private final NodeRetries retries;
  private final int[] maps;

  /** For each map, the partition up to which it has been read to the end. */
  private final int[] done;

  private int window;
  private @Nullable FetchAnswer answer;
  private boolean answerIsRestOfSegment;
  private @Nullable SegmentHeader segment;
  private long left;
  private long bytes;

  /** {@code node} lists all of the shuffle's outputs there, of which the request names some. */
  NodeFetch(ShuffleContext context, NodeOutputs node, FetchShuffle request) {
    this.context = context;
    this.node = node;
    whole = request;
    retries = context.nodes().retries(node());
    maps = new int[request.getMapsCount()];
    Arrays.setAll(maps, request::getMaps);
    done = new int[maps.length];
    Arrays.fill(done, request.getStartPartition());
  }

  NodeId node() {
    return NodeId.of(node.getNode());
  }

  NodeOutputs allOutputs() {
    return node;
  }

  long bytesRead() {
    return bytes;
  }

  /** Sends the request early, while other fetches are still being read. */
  void send(int windowBytes) {
    window = windowBytes;
    try {
      ask(whole);
    } catch (StatusException e) {
      // Ignore this failure: the request is sent again, with retries, when it is first read.
      answer = null;
    }
  }

  /** Moves to the next segment, and returns false after the last. */
  boolean nextSegment() {
    if (segment != null) {
      done[indexOf(segment)] = segment.end();
      segment = null;
      retries.progressed();
    }
    if (answerIsRestOfSegment) {
      close();
    }
    while (true) {
      try {
        if (answer == null && !askForOutstanding()) {
          return false;
        }
        segment = requireNonNull(answer).nextSegment();
        if (segment != null) {
          left = segment.length();
          return true;
        }
        close();
      } catch (StatusException e) {
        close();
        retries.after(e);
      }
    }
  }

  /** Reads at least one byte of the current segment, or returns -1 at its end. */
  int read(byte[] target, int offset, int length) {
    while (left > 0) {
      try {
        int read =
            (answer != null ? answer : askForRestOfSegment())
                .read(target, offset, (int) Math.min(length, left));
        left -= read;
        bytes += read;
        retries.progressed();
        return read;
      } catch (StatusException e) {
        close();
        retries.after(e);
      }
    }
    return -1;
  }

  /** Rewinds by this many bytes, so that the next read fetches them again. */
  void reread(int count) {
    close();
    left += count;
    bytes -= count;
  }

  /** Requests the maps that have been read least far, and returns false if all are done. */
  private boolean askForOutstanding() {
    int start = Arrays.stream(done).min().orElseThrow();
    if (start == whole.getEndPartition()) {
      return false;
    }
    FetchShuffle.Builder request =
        whole.toBuilder().clearMaps().clearAttempts().setStartPartition(start);
    IntStream.range(0, maps.length)
        .filter(index -> done[index] == start)
        .forEach(index -> request.addMaps(maps[index]).addAttempts(whole.getAttempts(index)));
    ask(request.build());
    return true;
  }

  private FetchAnswer askForRestOfSegment() {
    SegmentHeader current = requireNonNull(segment);
    FetchShuffle.Builder request = whole.toBuilder().clearMaps().clearAttempts();
    request.addMaps(current.map()).addAttempts(whole.getAttempts(indexOf(current)));
    request.setStartPartition(current.start()).setEndPartition(current.end());
    FetchAnswer rest = ask(request.setSkip(current.length() - left).build());
    answerIsRestOfSegment = true;
    return rest;
  }

  private FetchAnswer ask(FetchShuffle request) {
    answer = new FetchAnswer(context.nodes().fetch(node(), request, window), request);
    return answer;
  }

  private int indexOf(SegmentHeader header) {
    return Arrays.binarySearch(maps, header.map());
  }

  boolean isWithinSegment() {
    return segment != null;
  }

  /** Returns the output that was being read, or was due next. */
  BlockId.ShuffleData current() {
    IntPredicate unread = i -> done[i] < whole.getEndPartition();
    int next = IntStream.range(0, maps.length).filter(unread).findFirst().orElse(maps.length - 1);
    int index = segment != null ? indexOf(segment) : next;
    return new BlockId.ShuffleData(whole.getShuffle(), maps[index], whole.getAttempts(index));
  }

  @Override
  public void close() {
    if (answer != null) {
      answer.close();
      answer = null;
    }
    answerIsRestOfSegment = false;
  }
}
