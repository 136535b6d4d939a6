package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.format.FrameReader;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.format.Rereadable;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.storage.Shuffle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Fetches the records of a selection, with one request to each node and a few open at a time. Their
 * windows bound the memory, whatever the sizes of the blocks.
 */
final class FetchCursor implements RecordCursor {
  private static final int MAX_OPEN_FETCHES = 4;
  private static final int MAX_WINDOW_BYTES = 4 << 20;

  private final ShuffleContext context;
  private final Shuffle<?, ?> shuffle;
  private final Queue<NodeFetch> unsent;
  private final Deque<NodeFetch> open = new ArrayDeque<>();
  private final Reservation buffers;
  private final int window;
  private final RawRecord record = new RawRecord();
  private final FrameReader frames = new FrameReader(new CurrentSegment());

  private final class CurrentSegment extends BulkInputStream implements Rereadable {
    @Override
    protected int readSome(byte[] target, int offset, int length) {
      return open.isEmpty() ? -1 : open.getFirst().read(target, offset, length);
    }

    @Override
    public void reread(int bytes) {
      open.getFirst().reread(bytes);
    }

    @Override
    public void repaired() {
      context.counters().add(Counter.DAMAGED_ON_WIRE, 1);
    }
  }

  FetchCursor(ShuffleContext context, Shuffle<?, ?> shuffle, Selection selection) {
    this.context = context;
    this.shuffle = shuffle;
    unsent = plan(context.locations().of(shuffle.id()), selection);
    int width = Math.max(1, Math.min(MAX_OPEN_FETCHES, unsent.size()));
    window = context.memory().budget().windowBytes(width, MAX_WINDOW_BYTES);
    buffers = context.memory().reserveForTask();
    buffers.grow((long) width * window + FrameWriter.MAX_BUFFER_BYTES);
  }

  private Queue<NodeFetch> plan(ShuffleLocations locations, Selection selection) {
    if (locations.getCombined() && shuffle.combiner().isEmpty()) {
      throw new IllegalArgumentException(
          "Shuffle %d was written with a combiner and is read without one, which would give partly merged values. Read it with what combine(...) returned."
              .formatted(shuffle.id()));
    }
    if (selection.startMap() > locations.getMaps()
        || (selection.endMap() > locations.getMaps() && selection.endMap() != Integer.MAX_VALUE)) {
      throw new IllegalArgumentException(
          "Maps %d until %d are not a range within %d"
              .formatted(selection.startMap(), selection.endMap(), locations.getMaps()));
    }
    FetchShuffle range =
        FetchShuffle.newBuilder()
            .setShuffle(shuffle.id())
            .setPartitions(shuffle.partitions())
            .setStartPartition(selection.startPartition())
            .setEndPartition(selection.endPartition())
            .build();
    List<NodeFetch> fetches = new ArrayList<>();
    for (NodeOutputs node : locations.getNodesList()) {
      int end = indexOf(node, selection.endMap());
      for (int from = indexOf(node, selection.startMap());
          from < end;
          from += ProtocolLimits.MAX_MAPS_PER_FETCH) {
        FetchShuffle.Builder request = range.toBuilder();
        for (int i = from; i < Math.min(end, from + ProtocolLimits.MAX_MAPS_PER_FETCH); i++) {
          request.addMaps(node.getMaps(i)).addAttempts(node.getAttempts(i));
        }
        fetches.add(new NodeFetch(context, shuffle, locations, node, request.build()));
      }
    }
    // Rotate, so that the reducers of a stage do not all start on the same node.
    Collections.rotate(fetches, selection.startPartition());
    return new ArrayDeque<>(fetches);
  }

  /** Returns the index of the node's first map whose number is at least {@code map}. */
  private static int indexOf(NodeOutputs node, int map) {
    int index = Collections.binarySearch(node.getMapsList(), map);
    return index >= 0 ? index : -index - 1;
  }

  @Override
  public @Nullable RawRecord next() {
    while (true) {
      NodeFetch fetch = open.peekFirst();
      try {
        if (frames.nextRecord()) {
          return record.wrap(frames.record(), frames.recordStart(), frames.recordEnd());
        } else if (fetch != null && fetch.nextSegment()) {
          continue;
        }
      } catch (StatusException e) {
        throw failed(requireNonNull(fetch), e);
      }
      if (fetch != null) {
        finish(open.removeFirst());
      }
      sendMore();
      if (open.isEmpty()) {
        return null;
      }
    }
  }

  private void sendMore() {
    while (open.size() < MAX_OPEN_FETCHES && !unsent.isEmpty()) {
      NodeFetch fetch = unsent.remove();
      open.addLast(fetch);
      context.counters().add(Counter.SHUFFLE_FETCHES, 1);
      fetch.send(window);
    }
  }

  private RuntimeException failed(NodeFetch fetch, StatusException failure) {
    if (!context.nodes().countsAsLoss(fetch.node().address(), failure, true)) {
      return failure;
    }
    BlockId.ShuffleData output = fetch.current();
    LostOutputs lost = new LostOutputs(context, shuffle, fetch.allOutputs());
    if (FailureKind.of(failure) == FailureKind.DAMAGED && fetch.isWithinSegment()) {
      lost.withdraw(output);
    } else {
      lost.withdrawAfter(failure, output);
    }
    String message =
        "Cannot fetch " + output.name() + " from " + fetch.node() + ": " + failure.getMessage();
    return Losses.of(BlockGroup.shuffle(shuffle.id()), message, failure);
  }

  private void finish(NodeFetch fetch) {
    fetch.close();
    context.counters().add(Counter.SHUFFLE_BYTES_READ, fetch.bytesRead());
    if (!fetch.node().equals(context.nodes().ownNode())) {
      context.counters().add(Counter.SHUFFLE_BYTES_REMOTE, fetch.bytesRead());
    }
  }

  @Override
  public void close() {
    while (!open.isEmpty()) {
      finish(open.removeFirst());
    }
    unsent.clear();
    buffers.close();
  }
}
