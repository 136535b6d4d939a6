package dev.bobbin.codec;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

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
      Codec<Object> codec = codecs.get(i);
      Class<?> held = fields.get(i).getType();
      MethodHandle writer = encode.bindTo(codec);
      readers[i] = decode.bindTo(codec);
      if (held.isPrimitive() && codec instanceof NumberCodecs.Unboxed) {
        writer = LOOKUP.findStatic(codec.getClass(), "write", WRITER.changeParameterType(0, held));
        readers[i] = LOOKUP.findStatic(codec.getClass(), "read", READER.changeReturnType(held));
      }
      MethodType getter = MethodType.methodType(writer.type().parameterType(0), Object.class);
      getters[i] = LOOKUP.unreflectGetter(fields.get(i)).asType(getter);
      writers.add(MethodHandles.filterArguments(writer, 0, getters[i]));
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
    List<Class<?>> values =
        Stream.of(getters).<Class<?>>map(get -> get.type().returnType()).toList();
    MethodType make = MethodType.methodType(Object.class, values);
    // These take the new record, and then the values that it was made of.
    MethodType check = make.insertParameterTypes(0, Object.class);
    MethodHandle checked =
        MethodHandles.permuteArguments(MethodHandles.identity(Object.class), check, 0);
    for (int i = 0; i < getters.length; i++) {
      MethodType compare =
          MethodType.methodType(void.class, Field.class, values.get(i), values.get(i));
      MethodHandle requireSame = LOOKUP.findStatic(RecordChecks.class, "requireSame", compare);
      MethodHandle one =
          MethodHandles.filterArguments(requireSame.bindTo(fields.get(i)), 0, getters[i]);
      checked =
          MethodHandles.foldArguments(
              checked,
              MethodHandles.permuteArguments(one, check.changeReturnType(void.class), 0, 1 + i));
    }
    return MethodHandles.foldArguments(
        checked, LOOKUP.unreflectConstructor(ClassShape.canonicalConstructor(type)).asType(make));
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
