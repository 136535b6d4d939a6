package dev.bobbin.spark.internal.read;

import java.util.Collections;
import org.apache.spark.serializer.SerializerInstance;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.JavaConverters;

/** Reads records with the shuffle's own serializer. */
final class DeserializingReader implements RecordReader {
  private final SerializerInstance serializer;
  private Iterator<Tuple2<Object, Object>> records =
      JavaConverters.asScalaIterator(Collections.emptyIterator());

  DeserializingReader(SerializerInstance serializer) {
    this.serializer = serializer;
  }

  @Override
  public void open(BlockStream stream) {
    records = serializer.deserializeStream(stream).asKeyValueIterator();
  }

  @Override
  public boolean hasNext() {
    return records.hasNext();
  }

  @Override
  public Product2<?, ?> next() {
    return records.next();
  }
}
