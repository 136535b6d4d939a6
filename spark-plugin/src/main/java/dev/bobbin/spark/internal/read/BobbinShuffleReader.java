package dev.bobbin.spark.internal.read;

import static java.util.Objects.requireNonNull;

import dev.bobbin.spark.internal.RowFormat;
import dev.bobbin.spark.internal.SparkInternals;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.util.TaskCompletionListener;
import scala.Product2;
import scala.collection.Iterator;
import scala.collection.JavaConverters;

/** Gives a task its records, combined and sorted as the shuffle asks. */
record BobbinShuffleReader<K, C>(
    ReadContext task, ShuffleDependency<K, Object, C> shuffle, Fetcher fetcher, Sorters sorters)
    implements ShuffleReader<K, C> {

  @Override
  public Iterator<Product2<K, C>> read() {
    TaskContext context = task.context();
    Iterator<Product2<K, C>> records = shuffle.aggregator().isDefined() ? combined() : fetched();
    if (shuffle.keyOrdering().isDefined()) {
      records =
          sorters
              .<K, C>create(context, shuffle.keyOrdering(), shuffle.serializer())
              .insertAllAndUpdateMetrics(records);
    }
    return records instanceof InterruptibleIterator
        ? records
        : new InterruptibleIterator<>(context, records);
  }

  @SuppressWarnings("unchecked") // Scala's iterators are covariant.
  private Iterator<Product2<K, C>> combined() {
    Aggregator<K, Object, C> aggregator = shuffle.aggregator().get();
    Iterator<? extends Product2<K, C>> combined =
        shuffle.mapSideCombine()
            ? aggregator.combineCombinersByKey(this.<C>fetched(), task.context())
            : aggregator.combineValuesByKey(this.<Object>fetched(), task.context());
    return (Iterator<Product2<K, C>>) combined;
  }

  private <V> Iterator<Product2<K, V>> fetched() {
    // Drop the fetcher once it is done: a task keeps its listeners, and may read many partitions.
    AtomicReference<Closeable> unfinished = new AtomicReference<>(fetcher);
    TaskCompletionListener cleanUp =
        ended -> {
          try {
            requireNonNull(unfinished.get()).close();
          } catch (IOException e) {
            throw SparkInternals.rethrow(e);
          }
        };
    task.context().addTaskCompletionListener(cleanUp);
    // Start now, since a task with several inputs may read this one later.
    fetcher.sendRequests();
    RowFormat rows = RowFormat.of(shuffle.serializer());
    RecordReader reader =
        rows == null
            ? new DeserializingReader(shuffle.serializer().newInstance())
            : new RowReader(rows.fields());
    Records<K, V> records = new Records<>(task, fetcher, reader, () -> unfinished.set(() -> {}));
    return new InterruptibleIterator<>(task.context(), JavaConverters.asScalaIterator(records));
  }
}
