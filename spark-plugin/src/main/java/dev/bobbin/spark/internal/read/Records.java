package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.SparkInternals;
import java.io.IOException;
import java.util.Iterator;
import java.util.NoSuchElementException;
import scala.Product2;

/** Iterates over the records of all of a task's blocks, and counts them in the task's metrics. */
final class Records<K, V> implements Iterator<Product2<K, V>> {
  private final ReadContext read;
  private final Fetcher fetcher;
  private final RecordReader reader;
  private final Runnable onEnd;
  private boolean ended;

  Records(ReadContext read, Fetcher fetcher, RecordReader reader, Runnable onEnd) {
    this.read = read;
    this.fetcher = fetcher;
    this.reader = reader;
    this.onEnd = onEnd;
  }

  @Override
  public boolean hasNext() {
    try {
      while (!ended && !reader.hasNext()) {
        openNext();
      }
      return !ended;
    } catch (IOException | InterruptedException e) {
      throw SparkInternals.rethrow(e);
    }
  }

  private void openNext() throws IOException, InterruptedException {
    read.context().killTaskIfInterrupted();
    BlockStream stream = fetcher.next();
    if (stream == null) {
      ended = true;
      onEnd.run();
      read.context().taskMetrics().mergeShuffleReadMetrics();
    } else {
      reader.open(stream);
    }
  }

  @Override
  @SuppressWarnings("unchecked") // A deserializer knows no types.
  public Product2<K, V> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    try {
      Product2<K, V> record = (Product2<K, V>) reader.next();
      read.metrics().incRecordsRead(1);
      return record;
    } catch (IOException e) {
      throw SparkInternals.rethrow(e);
    }
  }
}
