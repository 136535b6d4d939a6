package dev.bobbin.spark;

import static java.util.Objects.requireNonNull;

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
    ReadContext task,
    ShuffleDependency<K, Object, C> shuffle,
    FetchPlan plan,
    BundleClient client,
    SparkInternals internals)
    implements ShuffleReader<K, C> {

  @Override
  public Iterator<Product2<K, C>> read() {
    TaskContext context = task.context();
    Iterator<Product2<K, C>> records = shuffle.aggregator().isDefined() ? combined() : fetched();
    if (shuffle.keyOrdering().isDefined()) {
      records =
          internals
              .<K, C>newSorter(context, shuffle.keyOrdering(), shuffle.serializer())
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
    BundleFetcher fetcher = new BundleFetcher(task, plan, client);
    // Drop the fetcher once it is done: a task keeps its listeners, and may read many partitions.
    AtomicReference<BlockStreams> unfinished = new AtomicReference<>(fetcher);
    TaskCompletionListener cleanUp =
        ended -> {
          try {
            requireNonNull(unfinished.get()).close();
          } catch (IOException e) {
            throw SparkInternals.rethrow(e);
          }
        };
    task.context().addTaskCompletionListener(cleanUp);
    try {
      fetcher.start();
    } catch (InterruptedException e) {
      throw SparkInternals.rethrow(e);
    }
    Runnable onEnd = () -> unfinished.set(BlockStreams.NONE);
    Records<K, V> records = new Records<>(task, fetcher, shuffle.serializer().newInstance(), onEnd);
    return new InterruptibleIterator<>(task.context(), JavaConverters.asScalaIterator(records));
  }
}
