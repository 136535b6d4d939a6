package dev.bobbin.spark;

import java.io.IOException;
import java.io.InputStream;
import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.serializer.SerializerInstance;
import scala.Product2;
import scala.collection.JavaConverters;

/** Iterates over the records of all of a task's blocks, and counts them in the task's metrics. */
final class Records<K, V> implements Iterator<Product2<K, V>> {
  private final ReadContext read;
  private final BlockStreams streams;
  private final SerializerInstance serializer;
  private final Runnable onEnd;
  private scala.collection.Iterator<?> current =
      JavaConverters.asScalaIterator(Collections.emptyIterator());
  private boolean ended;

  Records(ReadContext read, BlockStreams streams, SerializerInstance serializer, Runnable onEnd) {
    this.onEnd = onEnd;
    this.read = read;
    this.streams = streams;
    this.serializer = serializer;
  }

  @Override
  public boolean hasNext() {
    while (!ended && !current.hasNext()) {
      openNext();
    }
    return !ended;
  }

  private void openNext() {
    read.context().killTaskIfInterrupted();
    try {
      InputStream stream = streams.next();
      if (stream == null) {
        ended = true;
        onEnd.run();
        read.context().taskMetrics().mergeShuffleReadMetrics();
      } else {
        current = serializer.deserializeStream(stream).asKeyValueIterator();
      }
    } catch (IOException | InterruptedException e) {
      throw SparkInternals.rethrow(e);
    }
  }

  @Override
  @SuppressWarnings("unchecked") // A deserializer knows no types.
  public Product2<K, V> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    Product2<K, V> record = (Product2<K, V>) current.next();
    read.metrics().incRecordsRead(1);
    return record;
  }
}
