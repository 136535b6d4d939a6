package dev.bobbin.executor.internal.memory;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Describes the size of a class's instances, and how to follow their references.
 *
 * <p>The JDK's own classes are closed to reflection, so their fields are read through {@code
 * sun.misc.Unsafe}, which needs no {@code --add-opens}. It is only ever used to read.
 */
final class ObjectLayout {
  static final int REFERENCE_BYTES;
  private static final int ARRAY_HEADER_BYTES;
  private static final MethodHandle FIELD_OFFSET;
  private static final MethodHandle GET_OBJECT;

  static {
    // Use reflection, because javac's warning about naming Unsafe cannot be suppressed.
    try {
      Class<?> type = Class.forName("sun.misc.Unsafe");
      Field instance = type.getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      Object unsafe = instance.get(null);
      MethodHandles.Lookup lookup = MethodHandles.lookup();
      FIELD_OFFSET = lookup.bind(unsafe, "objectFieldOffset", methodType(long.class, Field.class));
      GET_OBJECT =
          lookup.bind(unsafe, "getObject", methodType(Object.class, Object.class, long.class));
      REFERENCE_BYTES = type.getField("ARRAY_OBJECT_INDEX_SCALE").getInt(null);
      ARRAY_HEADER_BYTES = type.getField("ARRAY_BYTE_BASE_OFFSET").getInt(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This JVM lacks the jdk.unsupported module, or part of its Unsafe", e);
    }
  }

  private static final int OBJECT_HEADER_BYTES = Math.min(16, ARRAY_HEADER_BYTES - Integer.BYTES);

  /** Types that count as zero bytes, because they belong to the JVM and not to any record. */
  private static final List<Class<?>> SHARED =
      List.of(
          Class.class, ClassLoader.class, Enum.class, Module.class, Reference.class, Thread.class);

  private static final ClassValue<ObjectLayout> LAYOUTS =
      new ClassValue<>() {
        @Override
        protected ObjectLayout computeValue(Class<?> type) {
          return new ObjectLayout(type);
        }
      };

  private final List<UnaryOperator<@Nullable Object>> references = new ArrayList<>();
  private final int elementBytes;
  private final boolean leaf;
  private long instanceBytes;

  private ObjectLayout(Class<?> type) {
    elementBytes = type.isArray() ? bytesOf(type.getComponentType()) : 0;
    if (!type.isArray() && SHARED.stream().noneMatch(shared -> shared.isAssignableFrom(type))) {
      instanceBytes = OBJECT_HEADER_BYTES;
      for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
        Arrays.stream(owner.getDeclaredFields())
            .filter(field -> !Modifier.isStatic(field.getModifiers()))
            .forEach(this::add);
      }
    }
    leaf = type == String.class || (references.isEmpty() && !Object[].class.isAssignableFrom(type));
  }

  static ObjectLayout of(Class<?> type) {
    return LAYOUTS.get(type);
  }

  /** Returns whether {@link #sizeOf} covers all that an instance reaches. */
  boolean isLeaf() {
    return leaf;
  }

  List<UnaryOperator<@Nullable Object>> references() {
    return references;
  }

  long sizeOf(Object object) {
    if (elementBytes > 0) {
      return align(ARRAY_HEADER_BYTES + (long) elementBytes * Array.getLength(object));
    } else if (object instanceof String
        && references.get(0).apply(object) instanceof byte[] characters) {
      return align(instanceBytes) + align(ARRAY_HEADER_BYTES + (long) characters.length);
    }
    return align(instanceBytes);
  }

  private void add(Field field) {
    instanceBytes += bytesOf(field.getType());
    Class<?> owner = field.getDeclaringClass();
    if (field.getType().isPrimitive()) {
      return;
    }
    if (!owner.isRecord() && !owner.isHidden()) {
      long offset = offsetOf(field);
      references.add(object -> read(object, offset));
    } else if (field.trySetAccessible()) {
      // Unsafe refuses records and lambdas.
      references.add(object -> read(object, field));
    }
  }

  private static long offsetOf(Field field) {
    try {
      return (long) FIELD_OFFSET.invokeExact(field);
    } catch (Throwable e) {
      throw new IllegalStateException("Cannot measure " + field, e);
    }
  }

  private static @Nullable Object read(@Nullable Object object, long offset) {
    try {
      return (Object) GET_OBJECT.invokeExact(object, offset);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  private static @Nullable Object read(@Nullable Object object, Field field) {
    try {
      return field.get(object);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  private static int bytesOf(Class<?> type) {
    if (!type.isPrimitive()) {
      return REFERENCE_BYTES;
    }
    return switch (type.getName()) {
      case "long", "double" -> 8;
      case "int", "float" -> 4;
      case "short", "char" -> 2;
      default -> 1;
    };
  }

  private static long align(long bytes) {
    return (bytes + 7) & ~7L;
  }
}
