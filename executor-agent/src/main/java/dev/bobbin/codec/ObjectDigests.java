package dev.bobbin.codec;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.KryoSerializable;
import dev.bobbin.executor.internal.io.ByteWriter;
import dev.bobbin.executor.internal.io.Digester;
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
 * Adds to a digest the objects that {@link KryoCodec} would encode. Kryo's bytes cannot be used:
 * they depend on hash table order and on sharing, and do not mark floating-point numbers.
 */
final class ObjectDigests {
  /** A byte array of at least this size is memoized, because many records may share it. */
  private static final int MIN_MEMOIZED_BYTES = 8 << 10;

  private static final Codec<Object> KRYO = Codecs.kryo();

  /** How to digest each class. It is cached because failing interface checks are slow. */
  private static final ClassValue<BiConsumer<Object, Digester>> CONTENTS =
      new ClassValue<>() {
        @Override
        protected BiConsumer<Object, Digester> computeValue(Class<?> type) {
          return contentsOf(type);
        }
      };

  private static final class Buffer extends ByteWriter implements Encoder {
    Buffer() {
      super(Integer.MAX_VALUE);
    }
  }

  private ObjectDigests() {}

  static void add(@Nullable Object value, Digester out) {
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
    } else if (value instanceof byte[] bytes && bytes.length < MIN_MEMOIZED_BYTES) {
      out.writeBytes(bytes);
    } else {
      out.addObject(value, CONTENTS.get(value.getClass()));
    }
  }

  private static BiConsumer<Object, Digester> contentsOf(Class<?> type) {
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
      // Use the getters, because one of its fields holds nothing but rounding error.
      return (value, out) -> {
        DoubleSummaryStatistics seen = (DoubleSummaryStatistics) value;
        addElements(new double[] {seen.getSum(), seen.getMin(), seen.getMax()}, out);
        out.writeLong(seen.getCount());
      };
    } else if (type.isArray()) {
      return ObjectDigests::addElements;
    }
    List<Field> fields = ClassShape.fields(type);
    return fieldsHoldAllState(type) && fields.stream().allMatch(Field::trySetAccessible)
        ? (value, out) -> addFields(value, fields, out)
        : ObjectDigests::addBytes;
  }

  private static boolean fieldsHoldAllState(Class<?> type) {
    boolean writesItself =
        !ClassShape.isPlain(type)
            || type.isAnnotationPresent(DefaultSerializer.class)
            || ClassShape.isAny(type, KryoSerializable.class);
    // A class that writes itself may write its transient fields too.
    return !writesItself || (ClassShape.ownsItsState(type) && !ClassShape.hasTransientFields(type));
  }

  private static void addEntry(Map.Entry<?, ?> entry, Digester out) {
    addPart(1, entry.getKey(), out);
    addPart(2, entry.getValue(), out);
  }

  /** Adds an array with its order, unlike a collection: arrays are vectors and histograms. */
  private static void addElements(Object array, Digester out) {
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

  private static void addFields(Object value, List<Field> fields, Digester out) {
    out.writeString(value.getClass().getName());
    for (int i = 0; i < fields.size(); i++) {
      addPart(i + 1, FieldsSerializer.get(fields.get(i), value), out);
    }
  }

  private static void addPart(int label, @Nullable Object part, Digester out) {
    if (part == null) {
      out.writeInt(label);
    } else {
      out.addPart(label, part, ObjectDigests::add);
    }
  }

  private static void addBytes(Object value, Digester out) {
    Buffer bytes = new Buffer();
    try {
      KRYO.encode(value, bytes);
    } catch (RuntimeException refused) {
      // Skip just this object. A cache may hold it in memory although Kryo refuses it.
      return;
    }
    out.writeRaw(bytes.array(), 0, bytes.size());
  }
}
