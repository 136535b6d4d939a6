package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import java.util.Iterator;
import java.util.function.Consumer;

/** The ways to read a selection of a shuffle, each built from a fetch and, where needed, a sort. */
public final class ReduceReader<K, V> implements ShuffleReader<K, V> {
  private final ShuffleContext context;
  private final Shuffle<K, V> shuffle;
  private final Selection selection;
  private final Consumer<Records<?>> opened;

  /** {@code opened} is told of all records that are handed out, so that a task can close them. */
  public ReduceReader(
      ShuffleContext context, Shuffle<K, V> shuffle, int partition, Consumer<Records<?>> opened) {
    this(context, shuffle, new Selection(partition, partition + 1, 0, Integer.MAX_VALUE), opened);
  }

  private ReduceReader(
      ShuffleContext context,
      Shuffle<K, V> shuffle,
      Selection selection,
      Consumer<Records<?>> opened) {
    this.context = context;
    this.shuffle = shuffle;
    this.selection = selection;
    this.opened = opened;
  }

  @Override
  public ShuffleReader<K, V> partitions(int start, int end) {
    return new ReduceReader<>(
        context,
        shuffle,
        new Selection(start, end, selection.startMap(), selection.endMap()),
        opened);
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
        opened);
  }

  @Override
  public Records<Pair<K, V>> records() {
    return shuffle.combiner().isPresent() ? combined(false) : decoded(fetch());
  }

  @Override
  public Records<Pair<K, V>> sorted() {
    return shuffle.combiner().isPresent()
        ? combined(true)
        : decoded(ExternalSorter.sort(context, shuffle, fetch(), true));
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
          new MergeJoin<>(leftGroups, rightGroups),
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

  private KeyGroups<K, V> groups(boolean ordered) {
    RecordCoder<K, V> coder = new RecordCoder<>(shuffle, context.encoding());
    return new KeyGroups<>(
        ExternalSorter.sort(context, shuffle, fetch(), ordered),
        coder,
        shuffle.combiner().orElse(null));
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
    opened.accept(records);
    return records;
  }
}
