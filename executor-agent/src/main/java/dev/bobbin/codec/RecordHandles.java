package dev.bobbin.codec;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A record's codec as two method handles. The JIT compiler takes all that they are made of for
 * constants, so it compiles them as it would the same calls written out.
 *
 * @param writer of the type {@code (Object, Encoder)void}
 * @param reader of the type {@code (Decoder)Object}
 */
record RecordHandles(MethodHandle writer, MethodHandle reader) implements Codec<Object> {
  private static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
  private static final MethodType WRITER =
      MethodType.methodType(void.class, Object.class, Encoder.class);
  private static final MethodType READER = MethodType.methodType(Object.class, Decoder.class);

  /** It reads the fields and not the accessors, which may return something else. */
  static RecordHandles of(Class<?> type, List<Field> fields, List<Codec<Object>> codecs)
      throws ReflectiveOperationException {
    MethodHandle encode = LOOKUP.findVirtual(Codec.class, "encode", WRITER);
    MethodHandle decode = LOOKUP.findVirtual(Codec.class, "decode", READER);
    MethodHandle[] getters = new MethodHandle[fields.size()];
    MethodHandle[] readers = new MethodHandle[fields.size()];
    List<MethodHandle> writers = new ArrayList<>();
    for (int i = 0; i < getters.length; i++) {
      fields.get(i).setAccessible(true);
      getters[i] = LOOKUP.unreflectGetter(fields.get(i)).asType(MethodType.genericMethodType(1));
      writers.add(MethodHandles.filterArguments(encode.bindTo(codecs.get(i)), 0, getters[i]));
      readers[i] = decode.bindTo(codecs.get(i));
    }
    // The filters run from left to right, and all get the one decoder.
    MethodHandle make =
        MethodHandles.filterArguments(checkedConstructor(type, fields, getters), 0, readers);
    return new RecordHandles(
        inOrder(writers), MethodHandles.permuteArguments(make, READER, new int[readers.length]));
  }

  /** Joins them as a balanced tree, since the compiler inlines only so deep. */
  private static MethodHandle inOrder(List<MethodHandle> writers) {
    if (writers.size() < 2) {
      return writers.isEmpty() ? MethodHandles.empty(WRITER) : writers.get(0);
    }
    int half = writers.size() / 2;
    return MethodHandles.foldArguments(
        inOrder(writers.subList(half, writers.size())), inOrder(writers.subList(0, half)));
  }

  /** Decoding runs the constructor again, so it must leave the stored values as they are. */
  private static MethodHandle checkedConstructor(
      Class<?> type, List<Field> fields, MethodHandle[] getters)
      throws ReflectiveOperationException {
    Constructor<?> canonical =
        type.getDeclaredConstructor(fields.stream().map(Field::getType).toArray(Class<?>[]::new));
    canonical.setAccessible(true);
    MethodHandle requireSame =
        LOOKUP.findStatic(
            RecordHandles.class,
            "requireSame",
            MethodType.methodType(void.class, Field.class, Object.class, Object.class));
    // These take the new record, and then the values that it was made of.
    MethodType check = MethodType.genericMethodType(1 + getters.length);
    MethodHandle checked =
        MethodHandles.permuteArguments(MethodHandles.identity(Object.class), check, 0);
    for (int i = 0; i < getters.length; i++) {
      MethodHandle one =
          MethodHandles.filterArguments(requireSame.bindTo(fields.get(i)), 0, getters[i]);
      checked =
          MethodHandles.foldArguments(
              checked,
              MethodHandles.permuteArguments(one, check.changeReturnType(void.class), 0, 1 + i));
    }
    return MethodHandles.foldArguments(
        checked,
        LOOKUP
            .unreflectConstructor(canonical)
            .asType(MethodType.genericMethodType(getters.length)));
  }

  @SuppressWarnings("UnusedMethod") // It is called through a handle.
  private static void requireSame(Field field, @Nullable Object kept, @Nullable Object stored) {
    if (!Objects.equals(kept, stored) && !isCopy(kept, stored)) {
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

  @Override
  public void encode(Object value, Encoder out) {
    try {
      writer.invokeExact(value, out);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  @Override
  public Object decode(Decoder in) {
    try {
      return (Object) reader.invokeExact(in);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** Neither a codec nor a record's constructor may declare a checked exception. */
  private static RuntimeException unchecked(Throwable failure) {
    if (failure instanceof Error error) {
      throw error;
    }
    return failure instanceof RuntimeException known ? known : new IllegalStateException(failure);
  }
}
