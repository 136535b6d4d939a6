package dev.bobbin.spark.internal.read;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;

/**
 * Reads SQL's rows where they lie in a buffer. As with their own deserializer there is one row
 * object, and its bytes stay as they are until the next call of {@link #next}.
 */
final class RowReader implements RecordReader {
  private static final VarHandle BIG_ENDIAN_INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final int FIRST_BUFFER_BYTES = 32 << 10;
  private static final int MAX_ROW_BYTES = Integer.MAX_VALUE - 8 - FIRST_BUFFER_BYTES;
  private static final int NONE = -1;

  private final UnsafeRow row;
  private final Tuple2<Integer, UnsafeRow> record;
  private final int minRowBytes;
  private @Nullable BlockStream stream;
  private byte[] buffer = new byte[FIRST_BUFFER_BYTES];
  private int position;
  private int limit;

  /** The byte that {@link #hasNext} has read ahead, since it must not touch the buffer. */
  private int peeked = NONE;

  RowReader(int fields) {
    row = new UnsafeRow(fields);
    record = new Tuple2<>(0, row);
    minRowBytes = UnsafeRow.calculateBitSetWidthInBytes(fields) + fields * Long.BYTES;
  }

  @Override
  public void open(BlockStream stream) {
    this.stream = stream;
  }

  @Override
  public boolean hasNext() throws IOException {
    if (position == limit && peeked == NONE && stream != null) {
      peeked = stream.read();
      if (peeked == NONE) {
        stream = null;
      }
    }
    return position < limit || peeked != NONE;
  }

  @Override
  public Product2<?, ?> next() throws IOException {
    if (limit - position < Integer.BYTES) {
      fill(Integer.BYTES);
    }
    int size = (int) BIG_ENDIAN_INT.get(buffer, position);
    position += Integer.BYTES;
    if (size < minRowBytes || size > MAX_ROW_BYTES) {
      throw requireNonNull(stream).damaged(new IOException("A row cannot have " + size + " bytes"));
    }
    if (limit - position < size) {
      fill(size);
    }
    row.pointTo(buffer, Platform.BYTE_ARRAY_OFFSET + (long) position, size);
    position += size;
    return record;
  }

  /** Reads until this many bytes follow. The buffer grows as they come, not as a length claims. */
  private void fill(int bytes) throws IOException {
    BlockStream in = requireNonNull(stream);
    System.arraycopy(buffer, position, buffer, 0, limit - position);
    limit -= position;
    position = 0;
    if (peeked != NONE) {
      buffer[limit++] = (byte) peeked;
      peeked = NONE;
    }
    while (limit < bytes) {
      if (limit == buffer.length) {
        buffer =
            Arrays.copyOf(buffer, (int) Math.min(2L * limit, (long) bytes + FIRST_BUFFER_BYTES));
      }
      int count = in.read(buffer, limit, buffer.length - limit);
      if (count < 0) {
        throw in.damaged(new IOException("The bytes end in the middle of a row"));
      }
      limit += count;
    }
  }
}
