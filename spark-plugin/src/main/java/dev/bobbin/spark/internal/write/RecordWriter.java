package dev.bobbin.spark.internal.write;

import java.io.Closeable;
import java.io.IOException;

/** Serializes records into their partitions' buffers. It keeps no record, since SQL reuses them. */
interface RecordWriter extends Closeable {
  void write(int partition, Object key, Object value) throws IOException;
}
