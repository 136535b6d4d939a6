package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.storage.Shuffle;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sorts a reducer's records by key within the memory that it can get. What does not fit goes to
 * sorted runs on local disk, which are merged a bounded number at a time.
 */
final class ExternalSorter<K, V> implements RecordCursor {
  private static final int MAX_MERGE_WIDTH = 64;

  private final ShuffleContext context;
  private final CombiningBuffer<K, V> buffer;
  private final Reservation mergeBuffers;
  private final Deque<SortedRun> runs = new ArrayDeque<>();
  private int largestRecord;
  private @Nullable RecordCursor result;

  private ExternalSorter(ShuffleContext context, Shuffle<K, V> shuffle) {
    this.context = context;
    buffer = new CombiningBuffer<>(shuffle, context, this::spill);
    mergeBuffers = context.memory().reserveForTask();
  }

  /**
   * Reads and closes the input, and returns its records with equal keys adjacent.
   *
   * @param ordered whether the keys must be in order too; if not, unique keys need no sort
   */
  static <K, V> RecordCursor sort(
      ShuffleContext context, Shuffle<K, V> shuffle, RecordCursor input, boolean ordered) {
    ExternalSorter<K, V> sorter = new ExternalSorter<>(context, shuffle);
    try {
      sorter.readAll(input);
      sorter.result = sorter.runs.isEmpty() ? sorter.fromMemory(ordered) : sorter.fromRuns();
      return sorter;
    } catch (RuntimeException | Error e) {
      sorter.close();
      throw e;
    }
  }

  private void readAll(RecordCursor input) {
    try (input) {
      for (RawRecord record; (record = input.next()) != null; ) {
        largestRecord = Math.max(largestRecord, record.length());
        buffer.add(0, record);
      }
      buffer.flush();
    }
  }

  private RecordCursor fromMemory(boolean ordered) {
    if (ordered || !buffer.isCombined()) {
      KeySorter.sort(buffer.records());
    }
    return buffer.records().cursor();
  }

  private void spill() {
    try (buffer) {
      runs.add(new SortedRun(context, fromMemory(true)));
    }
    context.counters().add(Counter.SPILLS, 1);
  }

  private RecordCursor fromRuns() {
    spill();
    // Each run's reader holds its frames, and a whole record if that spans frames.
    long bytesPerRun = (long) FrameWriter.MAX_BUFFER_BYTES + largestRecord;
    mergeBuffers.grow(2 * bytesPerRun);
    int width = 2;
    while (width < Math.min(runs.size(), MAX_MERGE_WIDTH) && mergeBuffers.tryGrow(bytesPerRun)) {
      width++;
    }
    while (runs.size() > width) {
      // Merge only as many runs as it takes to leave one last pass.
      runs.add(new SortedRun(context, mergeOldest(Math.min(width, runs.size() - width + 1))));
    }
    return mergeOldest(runs.size());
  }

  private RecordCursor mergeOldest(int count) {
    List<SortedRun> oldest = runs.stream().limit(count).toList();
    RecordCursor merged = new MergeCursor(oldest);
    oldest.forEach(run -> runs.removeFirst());
    return merged;
  }

  @Override
  public @Nullable RawRecord next() {
    return requireNonNull(result).next();
  }

  @Override
  public void close() {
    buffer.close();
    mergeBuffers.close();
    if (result != null) {
      result.close();
    }
    runs.forEach(SortedRun::delete);
    runs.clear();
  }
}
