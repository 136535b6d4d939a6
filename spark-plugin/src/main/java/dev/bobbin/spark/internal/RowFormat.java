package dev.bobbin.spark.internal;

import java.lang.reflect.Field;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.AccumulatorV2;
import org.jspecify.annotations.Nullable;

/**
 * The settings of SQL's row serializer, which writes each row's length and bytes, and no key.
 *
 * @param dataSize sums the rows' bytes. Adaptive execution chooses joins by it.
 */
public record RowFormat(int fields, @Nullable AccumulatorV2<Object, Object> dataSize) {
  /** It is named as text, since an application without SQL may not have the class. */
  private static final String SERIALIZER = "org.apache.spark.sql.execution.UnsafeRowSerializer";

  /** Returns the format, or null if records have to go through the serializer itself. */
  @SuppressWarnings("unchecked") // SQL's metrics add up longs.
  public static @Nullable RowFormat of(Serializer serializer) {
    // Rows are read where they lie in a buffer, which is not at a multiple of eight.
    if (!serializer.getClass().getName().equals(SERIALIZER) || !Platform.unaligned()) {
      return null;
    }
    return SparkInternals.link(
        () ->
            new RowFormat(
                field(serializer, "numFields").getInt(serializer),
                (AccumulatorV2<Object, Object>) field(serializer, "dataSize").get(serializer)));
  }

  private static Field field(Serializer serializer, String name) throws NoSuchFieldException {
    Field field = serializer.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
