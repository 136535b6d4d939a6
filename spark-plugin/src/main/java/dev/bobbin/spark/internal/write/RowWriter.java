package dev.bobbin.spark.internal.write;

import dev.bobbin.spark.internal.RowFormat;
import java.io.IOException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Copies SQL's rows straight into the buffers, as the bytes that their serializer would write. */
final class RowWriter implements RecordWriter {
  private final RowFormat format;
  private final PartitionBuffers buffers;
  private long bytes;

  RowWriter(RowFormat format, PartitionBuffers buffers) {
    this.format = format;
    this.buffers = buffers;
  }

  @Override
  public void write(int partition, Object key, Object value) throws IOException {
    UnsafeRow row = (UnsafeRow) value;
    int size = row.getSizeInBytes();
    buffers.putWithLength(partition, row.getBaseObject(), row.getBaseOffset(), size);
    bytes += size;
  }

  @Override
  public void close() {
    if (format.dataSize() != null && bytes > 0) {
      format.dataSize().add(bytes);
    }
  }
}
