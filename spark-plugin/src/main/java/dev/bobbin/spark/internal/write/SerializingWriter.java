package dev.bobbin.spark.internal.write;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Objects;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.unsafe.Platform;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Writes all partitions through one stream of a relocatable serializer, flushed for each record.
 */
final class SerializingWriter implements RecordWriter {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();
  private static final int BETWEEN_RECORDS = -1;

  private final SerializationStream stream;
  private int partition = BETWEEN_RECORDS;

  SerializingWriter(SerializerInstance serializer, PartitionBuffers buffers) {
    stream =
        serializer.serializeStream(
            new OutputStream() {
              @Override
              public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
              }

              @Override
              public void write(byte[] bytes, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, bytes.length);
                // Bytes outside records belong to no partition. Spark's sorter drops them too.
                if (partition != BETWEEN_RECORDS) {
                  buffers.put(partition, bytes, Platform.BYTE_ARRAY_OFFSET + (long) offset, length);
                }
              }
            });
  }

  @Override
  public void write(int partition, Object key, Object value) {
    // An id of -1 would otherwise lose the record without an error.
    this.partition = Objects.checkIndex(partition, Integer.MAX_VALUE);
    stream.writeKey(key, ANY).writeValue(value, ANY).flush();
  }

  @Override
  public void close() {
    partition = BETWEEN_RECORDS;
    stream.close();
  }
}
