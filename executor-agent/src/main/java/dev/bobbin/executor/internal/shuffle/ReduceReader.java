package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import java.util.Iterator;

/** The ways to read a selection of a shuffle, each built from a fetch and, where needed, a sort. */
public final class ReduceReader<K, V> implements ShuffleReader<K, V> {
  private final ShuffleContext context;
  private final Shuffle<K, V> shuffle;
  private final Selection selection;
  private final ReadObserver observer;
  private final Runnable check;

  /** {@code check} may refuse a read for which the caller has named no partitions. */
  public ReduceReader(
      ShuffleContext context,
      Shuffle<K, V> shuffle,
      int partition,
      ReadObserver observer,
      Runnable check) {
    this(
        context,
        shuffle,
        new Selection(partition, partition + 1, 0, Integer.MAX_VALUE),
        observer,
        check);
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
    return new ReduceReader<>(
        context,
        shuffle,
        new Selection(start, end, selection.startMap(), selection.endMap()),
        observer,
        () -> {});
  }

  @Override
  public ShuffleReader<K, V> maps(int start, int end) {
    if (start < 0 || start > end) {
      throw new IllegalArgumentException("Maps " + start + " until " + end + " are not a range");
    }
    return new ReduceReader<>(
        context,
        shuffle,
        new Selection(selection.startPartition(), selection.endPartition(), start, end),
        observer,
        check);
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
    return handOut(
        () -> groups.nextKey() ? new Pair<>(groups.key(), groups.values()) : null, groups::close);
  }

  @Override
  public <W> Records<Match<K, V, W>> join(ShuffleReader<K, W> other) {
    ReduceReader<K, W> right = (ReduceReader<K, W>) other;
    if (right.shuffle.partitions() != shuffle.partitions()) {
      throw new IllegalArgumentException(
          "Shuffles of "
              + shuffle.partitions()
              + " and "
              + right.shuffle.partitions()
              + " partitions cannot be joined");
    }
    KeyGroups<K, V> leftGroups = groups(true);
    try {
      KeyGroups<K, W> rightGroups = right.groups(true);
      return handOut(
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
    if (selection.startPartition() < 0
        || selection.startPartition() >= selection.endPartition()
        || selection.endPartition() > shuffle.partitions()) {
      throw new IllegalArgumentException(
          "Partitions %d until %d are not a range within the %d of shuffle %d"
              .formatted(
                  selection.startPartition(),
                  selection.endPartition(),
                  shuffle.partitions(),
                  shuffle.id()));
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
    return handOut(
        () -> groups.nextKey() ? new Pair<>(groups.key(), groups.nextValue()) : null,
        groups::close);
  }

  private Records<Pair<K, V>> decoded(RecordCursor cursor) {
    RecordCoder<K, V> coder = new RecordCoder<>(shuffle, context.encoding());
    return handOut(
        () -> {
          RawRecord record = cursor.next();
          return record == null ? null : new Pair<>(coder.key(record), coder.value(record));
        },
        cursor::close);
  }

  private <T> Records<T> handOut(LazyRecords.Producer<T> producer, Runnable release) {
    Records<T> records = LazyRecords.of(producer, release);
    observer.opened(records);
    return records;
  }
}
