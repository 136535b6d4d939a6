package dev.bobbin.spark.internal.read;

import java.io.IOException;
import scala.Product2;

/** Reads the records of one stream after another. */
interface RecordReader {
  /** Moves on to a stream, once the previous one has no more records. */
  void open(BlockStream stream);

  /** Returns whether the current stream has another record, and false before the first stream. */
  boolean hasNext() throws IOException;

  Product2<?, ?> next() throws IOException;
}
