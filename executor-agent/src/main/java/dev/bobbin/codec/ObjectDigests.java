package dev.bobbin.codec;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.KryoSerializable;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import dev.bobbin.executor.internal.format.DigestEncoder;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Digests what {@link KryoCodec} would encode. Kryo's bytes do not serve, since they depend on the
 * order of a hash table and on which objects are shared, and hide floating-point numbers.
 */
final class ObjectDigests {
  /** A longer array may be shared by many records, and is then worth a memo. */
  private static final int SMALL_BYTES = 8 << 10;

  private static final Codec<Object> OPAQUE = Codecs.kryo();

  /** Chosen once for each class, since testing an object for an interface that it lacks is slow. */
  private static final ClassValue<BiConsumer<Object, DigestEncoder>> CONTENTS =
      new ClassValue<>() {
        @Override
        protected BiConsumer<Object, DigestEncoder> computeValue(Class<?> type) {
          return contentsOf(type);
        }
      };

  private ObjectDigests() {}

  static void add(@Nullable Object value, DigestEncoder out) {
    if (value == null) {
      out.writeByte(0);
    } else if (value instanceof String text) {
      out.writeString(text);
    } else if (value instanceof Long || value instanceof Integer) {
      out.writeLong(((Number) value).longValue());
    } else if (value instanceof Double number) {
      out.writeDouble(number);
    } else if (value instanceof Float number) {
      out.writeFloat(number);
    } else if (value instanceof Boolean
        || value instanceof Short
        || value instanceof Byte
        || value instanceof Character) {
      out.writeInt(value.hashCode());
    } else if (value instanceof Enum<?> constant) {
      out.writeString(constant.name());
    } else if (value instanceof BigDecimal number) {
      out.writeDouble(number.doubleValue());
    } else if (value instanceof byte[] bytes && bytes.length < SMALL_BYTES) {
      out.writeBytes(bytes);
    } else {
      out.addObject(value, CONTENTS.get(value.getClass()));
    }
  }

  private static BiConsumer<Object, DigestEncoder> contentsOf(Class<?> type) {
    if (ClassShape.isAny(type, Collection.class)) {
      return (value, out) -> ((Collection<?>) value).forEach(element -> addPart(0, element, out));
    } else if (ClassShape.isAny(type, Map.class)) {
      return (value, out) ->
          ((Map<?, ?>) value)
              .entrySet()
              .forEach(entry -> out.addPart(0, entry, ObjectDigests::addEntry));
    } else if (ClassShape.isAny(type, Map.Entry.class)) {
      return (value, out) -> addEntry((Map.Entry<?, ?>) value, out);
    } else if (type == Optional.class) {
      return (value, out) -> addPart(1, ((Optional<?>) value).orElse(null), out);
    } else if (type == OptionalDouble.class) {
      return (value, out) -> ((OptionalDouble) value).ifPresent(out::writeDouble);
    } else if (type == DoubleSummaryStatistics.class) {
      // One of its fields holds nothing but rounding errors.
      return (value, out) -> {
        DoubleSummaryStatistics seen = (DoubleSummaryStatistics) value;
        addElements(new double[] {seen.getSum(), seen.getMin(), seen.getMax()}, out);
        out.writeLong(seen.getCount());
      };
    } else if (type.isArray()) {
      return ObjectDigests::addElements;
    }
    List<Field> fields = ClassShape.fields(type);
    return fieldsAreAll(type) && fields.stream().allMatch(Field::trySetAccessible)
        ? (value, out) -> addFields(value, fields, out)
        : ObjectDigests::addBytes;
  }

  private static boolean fieldsAreAll(Class<?> type) {
    boolean writesItself =
        !ClassShape.isPlain(type)
            || type.isAnnotationPresent(DefaultSerializer.class)
            || ClassShape.isAny(type, KryoSerializable.class);
    // A class that writes itself may write its transient fields too.
    return !writesItself || (ClassShape.ownsItsState(type) && !ClassShape.hasTransientFields(type));
  }

  private static void addEntry(Map.Entry<?, ?> entry, DigestEncoder out) {
    addPart(1, entry.getKey(), out);
    addPart(2, entry.getValue(), out);
  }

  /** Unlike in a collection, a position counts: arrays are vectors, tables and histograms. */
  private static void addElements(Object array, DigestEncoder out) {
    if (array instanceof byte[] bytes) {
      out.writeBytes(bytes);
    } else if (array instanceof double[] numbers) {
      for (int i = 0; i < numbers.length; i++) {
        addPart(i, numbers[i], out);
      }
    } else if (array instanceof float[] numbers) {
      for (int i = 0; i < numbers.length; i++) {
        addPart(i, numbers[i], out);
      }
    } else if (array instanceof Object[] elements) {
      for (int i = 0; i < elements.length; i++) {
        addPart(i, elements[i], out);
      }
    } else {
      addBytes(array, out);
    }
  }

  private static void addFields(Object value, List<Field> fields, DigestEncoder out) {
    out.writeString(value.getClass().getName());
    for (int i = 0; i < fields.size(); i++) {
      addPart(i + 1, FieldsSerializer.get(fields.get(i), value), out);
    }
  }

  private static void addPart(int label, @Nullable Object part, DigestEncoder out) {
    if (part == null) {
      out.writeInt(label);
    } else {
      out.addPart(label, part, ObjectDigests::add);
    }
  }

  private static void addBytes(Object value, DigestEncoder out) {
    ArrayEncoder bytes = new ArrayEncoder(Integer.MAX_VALUE);
    try {
      OPAQUE.encode(value, bytes);
    } catch (RuntimeException refused) {
      // A cache may hold it while it stays in memory, and the rest of its record still counts.
      return;
    }
    out.writeRaw(bytes.array(), 0, bytes.size());
  }
}
