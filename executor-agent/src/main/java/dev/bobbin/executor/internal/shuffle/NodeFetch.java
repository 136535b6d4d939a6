package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.storage.Shuffle;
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
 * map's bytes are the same whether or not the node has merged them meanwhile, and at each of its
 * {@link FetchSources}.
 */
final class NodeFetch implements AutoCloseable {
  private final ShuffleContext context;
  private final Shuffle<?, ?> shuffle;
  private final FetchShuffle whole;
  private final FetchSources sources;
  private final int[] maps;

  /** For each map, the partition up to which it has been read to the end. */
  private final int[] done;

  private int window;
  private @Nullable FetchAnswer answer;

  /** The index of a map that the latest request names. */
  private int asked;

  private boolean answerIsRestOfSegment;
  private @Nullable SegmentHeader segment;
  private long left;
  private long bytes;

  /** {@code node} is one of the shuffle's locations, and the request names some of its outputs. */
  NodeFetch(
      ShuffleContext context,
      Shuffle<?, ?> shuffle,
      ShuffleLocations locations,
      NodeOutputs node,
      FetchShuffle request) {
    this.context = context;
    this.shuffle = shuffle;
    whole = request;
    maps = new int[request.getMapsCount()];
    Arrays.setAll(maps, request::getMaps);
    sources = new FetchSources(context, shuffle.id(), maps, locations, node);
    done = new int[maps.length];
    Arrays.fill(done, request.getStartPartition());
  }

  /** Returns the node that was asked last. */
  NodeId node() {
    return sources.nodeOf(asked);
  }

  NodeOutputs allOutputs() {
    return sources.of(asked);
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
      sources.progressed();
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
        failed(e);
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
        sources.progressed();
        return read;
      } catch (StatusException e) {
        failed(e);
      }
    }
    return -1;
  }

  /** Prepares the next request, or throws. A copy that has failed for good is withdrawn. */
  private void failed(StatusException failure) {
    close();
    asked = currentIndex();
    NodeOutputs source = allOutputs();
    BlockId.ShuffleData output = current();
    sources.failed(asked, failure);
    if (FailureKind.of(failure).provesLoss() && !source.getNode().equals(allOutputs().getNode())) {
      new LostOutputs(context, shuffle, source).withdrawAfter(failure, output);
    }
  }

  /** Rewinds by this many bytes, so that the next read fetches them again. */
  void reread(int count) {
    close();
    left += count;
    bytes -= count;
  }

  /**
   * Requests those maps of one node that have been read least far, and returns false if all are
   * done.
   */
  private boolean askForOutstanding() {
    int start = Arrays.stream(done).min().orElseThrow();
    if (start == whole.getEndPartition()) {
      return false;
    }
    FetchShuffle.Builder request =
        whole.toBuilder().clearMaps().clearAttempts().setStartPartition(start);
    asked = IntStream.range(0, maps.length).filter(i -> done[i] == start).findFirst().orElseThrow();
    IntStream.range(0, maps.length)
        .filter(index -> done[index] == start && isAtAskedNode(index))
        .forEach(index -> request.addMaps(maps[index]).addAttempts(whole.getAttempts(index)));
    ask(request.build());
    return true;
  }

  private FetchAnswer askForRestOfSegment() {
    SegmentHeader current = requireNonNull(segment);
    asked = indexOf(current);
    FetchShuffle.Builder request = whole.toBuilder().clearMaps().clearAttempts();
    request.addMaps(current.map()).addAttempts(whole.getAttempts(indexOf(current)));
    request.setStartPartition(current.start()).setEndPartition(current.end());
    FetchAnswer rest = ask(request.setSkip(current.length() - left).build());
    answerIsRestOfSegment = true;
    return rest;
  }

  private FetchAnswer ask(FetchShuffle request) {
    boolean hasOtherCopy = sources.canLeaveEarly(asked);
    answer = new FetchAnswer(context.nodes().fetch(node(), request, window, hasOtherCopy), request);
    return answer;
  }

  private boolean isAtAskedNode(int index) {
    return sources.of(index).getNode().equals(allOutputs().getNode());
  }

  private int indexOf(SegmentHeader header) {
    return Arrays.binarySearch(maps, header.map());
  }

  boolean isWithinSegment() {
    return segment != null;
  }

  /** Returns the output that was being read, or was due next. */
  BlockId.ShuffleData current() {
    int index = currentIndex();
    return new BlockId.ShuffleData(whole.getShuffle(), maps[index], whole.getAttempts(index));
  }

  private int currentIndex() {
    IntPredicate unread = i -> done[i] < whole.getEndPartition() && isAtAskedNode(i);
    return segment != null
        ? indexOf(segment)
        : IntStream.range(0, maps.length).filter(unread).findFirst().orElse(asked);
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
