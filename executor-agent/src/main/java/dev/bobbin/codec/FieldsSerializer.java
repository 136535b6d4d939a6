package dev.bobbin.codec;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Serializes a record, or a class used in a key, field by field. It reads a record's fields and not
 * its accessors, which may return something else.
 */
class FieldsSerializer extends Serializer<Object> {
  final Class<?> type;
  final List<Field> fields;
  private final ExactKryo kryo;
  private final Part[] parts;
  private final @Nullable Constructor<?> canonical;

  /**
   * A field, and how to write it.
   *
   * @param direct the field's serializer if its value needs no class or reference marker, else null
   * @param exact whether the field can hold only one class
   * @param scalar whether {@code equals} reliably tells a changed value from a copy
   */
  private record Part(
      Field field,
      Class<?> type,
      @Nullable Serializer<Object> direct,
      boolean exact,
      boolean scalar) {}

  @SuppressWarnings("unchecked") // Each serializer is that of its field's class.
  FieldsSerializer(ExactKryo kryo, Class<?> type) {
    this.kryo = kryo;
    this.type = type;
    fields = ClassShape.fields(type);
    parts = new Part[fields.size()];
    for (int i = 0; i < parts.length; i++) {
      Field field = fields.get(i);
      field.setAccessible(true);
      Class<?> held = field.getType();
      boolean direct = held.isPrimitive() || (held == String.class && !kryo.getReferences());
      boolean exact = kryo.isFinal(held);
      boolean scalar =
          held.isPrimitive()
              || held == String.class
              || held == BigDecimal.class
              || (exact && ClassShape.isJdk(held) && ClassShape.isAny(held, Number.class));
      parts[i] = new Part(field, held, direct ? kryo.getSerializer(held) : null, exact, scalar);
    }
    canonical = type.isRecord() ? canonicalConstructor(type, fields) : null;
  }

  private static Constructor<?> canonicalConstructor(Class<?> type, List<Field> fields) {
    try {
      Constructor<?> constructor =
          type.getDeclaredConstructor(fields.stream().map(Field::getType).toArray(Class<?>[]::new));
      constructor.setAccessible(true);
      return constructor;
    } catch (NoSuchMethodException e) {
      throw new KryoException(e);
    }
  }

  @Override
  public void write(Kryo unused, Output output, Object object) {
    kryo.beginParts();
    for (Part part : parts) {
      Object value = get(part.field(), object);
      Serializer<Object> direct = part.direct();
      if (direct != null) {
        direct.write(kryo, output, value);
      } else if (part.exact()) {
        kryo.writeObjectOrNull(output, value, part.type());
      } else {
        kryo.writeDeclared(output, value, part.type());
      }
    }
    kryo.endParts();
  }

  @Override
  public Object read(Kryo unused, Input input, Class<?> unusedType) {
    Object[] values = new Object[parts.length];
    for (int i = 0; i < parts.length; i++) {
      Part part = parts[i];
      Serializer<Object> direct = part.direct();
      if (direct != null) {
        values[i] = direct.read(kryo, input, part.type());
      } else if (part.exact()) {
        values[i] = kryo.readObjectOrNull(input, part.type());
      } else {
        values[i] = kryo.readDeclared(input, part.type());
      }
    }
    Object object = make(values);
    if (canonical != null) {
      requireUnchanged(object, values);
    }
    return object;
  }

  /** Refuses a record whose constructor alters its values, since decoding runs that again. */
  private void requireUnchanged(Object record, Object[] values) {
    for (int i = 0; i < parts.length; i++) {
      if (parts[i].scalar() && !Objects.equals(values[i], get(parts[i].field(), record))) {
        throw RefusedClassException.asValue(
            type,
            "its constructor changes '%s' each time that it runs, which belongs in a factory method"
                .formatted(parts[i].field().getName()));
      }
    }
  }

  final Object[] valuesOf(Object object) {
    return Stream.of(parts).map(part -> get(part.field(), object)).toArray();
  }

  final Object make(Object[] values) {
    try {
      if (canonical != null) {
        return canonical.newInstance(values);
      }
      Object object = kryo.newInstance(type);
      for (int i = 0; i < parts.length; i++) {
        parts[i].field().set(object, values[i]);
      }
      return object;
    } catch (ReflectiveOperationException e) {
      throw new KryoException("Could not make a " + type.getName(), e);
    }
  }

  static Object get(Field field, Object object) {
    try {
      return field.get(object);
    } catch (IllegalAccessException e) {
      throw new KryoException(e);
    }
  }
}
