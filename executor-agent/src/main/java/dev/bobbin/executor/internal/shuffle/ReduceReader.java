package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.executor.internal.io.LazyIterator;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import java.util.Iterator;

/** Reads a selection of a shuffle, by a fetch and, where the caller needs one, a sort. */
public final class ReduceReader<K, V> implements ShuffleReader<K, V> {
  private final ShuffleContext context;
  private final Shuffle<K, V> shuffle;
  private final Selection selection;
  private final ReadObserver observer;
  private final Runnable check;

  /** Selects one partition. {@code check} runs before a read, unless the caller selects others. */
  public ReduceReader(
      ShuffleContext context,
      Shuffle<K, V> shuffle,
      int partition,
      ReadObserver observer,
      Runnable check) {
    this(context, shuffle, Selection.of(partition), observer, check);
  }

  private ReduceReader(
      ShuffleContext context,
      Shuffle<K, V> shuffle,
      Selection selection,
      ReadObserver observer,
      Runnable check) {
    this.context = context;
    this.shuffle = shuffle;
    this.selection = selection;
    this.observer = observer;
    this.check = check;
  }

  @Override
  public ShuffleReader<K, V> partitions(int start, int end) {
    Selection selected = new Selection(start, end, selection.startMap(), selection.endMap());
    return new ReduceReader<>(context, shuffle, selected, observer, () -> {});
  }

  @Override
  public ShuffleReader<K, V> maps(int start, int end) {
    if (start < 0 || start > end) {
      throw new IllegalArgumentException("Maps " + start + " until " + end + " are not a range");
    }
    Selection selected =
        new Selection(selection.startPartition(), selection.endPartition(), start, end);
    return new ReduceReader<>(context, shuffle, selected, observer, check);
  }

  @Override
  public Records<Pair<K, V>> records() {
    return shuffle.combiner().isPresent() ? combined(false) : decoded(observer.watch(this::fetch));
  }

  @Override
  public Records<Pair<K, V>> sorted() {
    return shuffle.combiner().isPresent() ? combined(true) : decoded(sort(true));
  }

  @Override
  public Records<Pair<K, Iterator<V>>> grouped() {
    KeyGroups<K, V> groups = groups(true);
    return observed(
        () -> groups.nextKey() ? new Pair<>(groups.key(), groups.values()) : null, groups::close);
  }

  @Override
  public <W> Records<Match<K, V, W>> join(ShuffleReader<K, W> other) {
    ReduceReader<K, W> right = (ReduceReader<K, W>) other;
    if (right.shuffle.partitions() != shuffle.partitions()) {
      throw new IllegalArgumentException(
          "Shuffles of %d and %d partitions cannot be joined"
              .formatted(shuffle.partitions(), right.shuffle.partitions()));
    }
    KeyGroups<K, V> leftGroups = groups(true);
    try {
      KeyGroups<K, W> rightGroups = right.groups(true);
      return observed(
          new MergeJoin<>(
              leftGroups, rightGroups, shuffle.keyCodec().equals(right.shuffle.keyCodec())),
          () -> {
            leftGroups.close();
            rightGroups.close();
          });
    } catch (RuntimeException | Error e) {
      leftGroups.close();
      throw e;
    }
  }

  private RecordCursor fetch() {
    check.run();
    int start = selection.startPartition();
    int end = selection.endPartition();
    if (start < 0 || start >= end || end > shuffle.partitions()) {
      throw new IllegalArgumentException(
          "Partitions %d until %d are not a range within the %d of shuffle %d"
              .formatted(start, end, shuffle.partitions(), shuffle.id()));
    }
    return new FetchCursor(context, shuffle, selection);
  }

  private RecordCursor sort(boolean ordered) {
    return observer.watch(() -> ExternalSorter.sort(context, shuffle, fetch(), ordered));
  }

  private KeyGroups<K, V> groups(boolean ordered) {
    RecordCoder<K, V> coder = new RecordCoder<>(shuffle, context.encoding());
    return new KeyGroups<>(sort(ordered), coder, shuffle.combiner().orElse(null), observer);
  }

  private Records<Pair<K, V>> combined(boolean ordered) {
    KeyGroups<K, V> groups = groups(ordered);
    return observed(
        () -> groups.nextKey() ? new Pair<>(groups.key(), groups.nextValue()) : null,
        groups::close);
  }

  private Records<Pair<K, V>> decoded(RecordCursor cursor) {
    RecordCoder<K, V> coder = new RecordCoder<>(shuffle, context.encoding());
    return observed(
        () -> {
          RawRecord record = cursor.next();
          return record == null ? null : new Pair<>(coder.key(record), coder.value(record));
        },
        cursor::close);
  }

  private <T> Records<T> observed(LazyIterator.Source<T> producer, Runnable release) {
    Records<T> records = LazyRecords.of(producer, release);
    observer.opened(records);
    return records;
  }
}
