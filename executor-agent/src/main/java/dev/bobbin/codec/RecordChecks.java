package dev.bobbin.codec;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that a record's constructor, which decoding runs again, has left a stored value as it was.
 * {@link RecordHandles} calls the overload for each component's type.
 */
final class RecordChecks {
  private RecordChecks() {}

  static void requireSame(Field field, @Nullable Object kept, @Nullable Object stored) {
    require(field, Objects.equals(kept, stored) || isCopy(kept, stored));
  }

  static void requireSame(Field field, int kept, int stored) {
    require(field, kept == stored);
  }

  static void requireSame(Field field, long kept, long stored) {
    require(field, kept == stored);
  }

  static void requireSame(Field field, double kept, double stored) {
    require(field, Double.compare(kept, stored) == 0);
  }

  private static void require(Field field, boolean same) {
    if (!same) {
      throw new IllegalArgumentException(
          "Codecs.record cannot read a %s back: its constructor changes '%s' each time that it runs, which belongs in a factory method."
              .formatted(field.getDeclaringClass().getName(), field.getName()));
    }
  }

  /** Compares by contents, since a constructor may keep a copy that has arrays inside. */
  private static boolean isCopy(@Nullable Object kept, @Nullable Object stored) {
    if (Objects.deepEquals(kept, stored)) {
      return true;
    } else if (kept instanceof List<?> one && stored instanceof List<?> other) {
      return isCopy(one.toArray(), other.toArray());
    } else if (kept instanceof Object[] one && stored instanceof Object[] other) {
      return one.length == other.length
          && IntStream.range(0, one.length).allMatch(i -> isCopy(one[i], other[i]));
    } else if (kept instanceof Record && stored instanceof Record) {
      return ClassShape.fields(kept.getClass()).stream()
          .allMatch(
              part ->
                  part.trySetAccessible()
                      && isCopy(
                          FieldsSerializer.get(part, kept), FieldsSerializer.get(part, stored)));
    }
    return false;
  }
}
