package dev.bobbin.codec;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.DefaultSerializers;
import com.esotericsoftware.kryo.util.DefaultClassResolver;
import com.esotericsoftware.kryo.util.DefaultInstantiatorStrategy;
import java.io.File;
import java.lang.invoke.MethodType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.AbstractMap;
import java.util.BitSet;
import java.util.Currency;
import java.util.Date;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.objenesis.strategy.StdInstantiatorStrategy;

/**
 * A Kryo whose serializers are each registered for exactly one class. Kryo's defaults also accept
 * subclasses, and drop the fields that those add. {@link #choose} handles all other classes.
 *
 * <p>For the classes registered here, bytes are equal exactly when values are, so they serve for
 * both keys and values. The order of registration sets the stored class ids, and must not change.
 */
@SuppressWarnings({"rawtypes", "JavaUtilDate"}) // Kryo's signatures, and users' dates.
abstract sealed class ExactKryo extends Kryo permits KeyKryo, ValueKryo {
  private final IdentityHashMap<Class<?>, Registration> chosen = new IdentityHashMap<>();

  ExactKryo() {
    setRegistrationRequired(false);
    // Writing one value may take several calls, so KryoCodec resets Kryo after each value.
    setAutoReset(false);
    // This optimization trusts declared type arguments, which the JVM does not enforce.
    setOptimizedGenerics(false);
    setInstantiatorStrategy(new DefaultInstantiatorStrategy(new StdInstantiatorStrategy()));
    for (Class<?> type :
        List.of(
            byte[].class,
            short[].class,
            char[].class,
            int[].class,
            long[].class,
            float[].class,
            double[].class,
            boolean[].class,
            String[].class,
            BigInteger.class,
            BigDecimal.class,
            BitSet.class,
            Currency.class,
            Date.class,
            Duration.class,
            Instant.class,
            LocalDate.class,
            LocalTime.class,
            LocalDateTime.class,
            OffsetTime.class,
            OffsetDateTime.class,
            ZoneOffset.class,
            Year.class,
            YearMonth.class,
            MonthDay.class,
            Period.class,
            OptionalInt.class,
            OptionalLong.class,
            OptionalDouble.class)) {
      register(type, super.getDefaultSerializer(type));
    }
    register(UUID.class, new DefaultSerializers.UUIDSerializer());
    registerAs(Charset.class, String.class, Charset::name, Charset::forName);
    registerAs(ZoneId.class, String.class, ZoneId::getId, ZoneId::of);
    registerAs(File.class, String.class, File::getPath, File::new);
    registerAs(
        Class.class,
        String.class,
        Class::descriptorString,
        name -> MethodType.fromMethodDescriptorString("()" + name, getClassLoader()).returnType());
    registerAs(
        Timestamp.class,
        long[].class,
        time -> new long[] {time.getTime(), time.getNanos()},
        parts -> {
          Timestamp time = new Timestamp(parts[0]);
          time.setNanos((int) parts[1]);
          return time;
        });
    // Kryo's serializer drops the offset, and so confuses the hour that repeats in autumn.
    registerPair(
        ZonedDateTime.class,
        (ZonedDateTime time) -> time.toOffsetDateTime(),
        ZonedDateTime::getZone,
        (time, zone) -> ((OffsetDateTime) time).atZoneSameInstant((ZoneId) zone));
    registerPair(
        AbstractMap.SimpleEntry.class,
        (Map.Entry<?, ?> entry) -> entry.getKey(),
        Map.Entry::getValue,
        AbstractMap.SimpleEntry::new);
    register(Optional.class, new Optionals());
  }

  /** Returns the registration for an unregistered class: a new one, or that of a substitute. */
  abstract Registration choose(Class<?> type);

  /**
   * Marks the current object as one that a reader constructs only after all that is written until
   * {@link #endParts}. Those parts therefore cannot refer back to it.
   */
  void beginParts() {}

  void endParts() {}

  /** Writes a value whose type is declared by a field, an array or a codec. */
  void writeDeclared(Output output, @Nullable Object value, Class<?> declared) {
    writeClassAndObject(output, value);
  }

  @Nullable Object readDeclared(Input input, Class<?> declared) {
    return readClassAndObject(input);
  }

  /** Called when a whole value has been read. */
  void finishReading() {}

  @Override
  public Registration getRegistration(Class type) {
    Registration registration = getClassResolver().getRegistration(type);
    if (registration == null) {
      registration = chosen.get(type);
    }
    if (registration == null) {
      registration = chooseForAny(type);
      chosen.put(type, registration);
    }
    return registration;
  }

  private Registration chooseForAny(Class<?> type) {
    if (type.isEnum()) {
      return byName(type, super.getDefaultSerializer(type));
    } else if (type.getSuperclass() != null && type.getSuperclass().isEnum()) {
      return getRegistration(type.getSuperclass());
    } else if (ClassShape.isJdk(type) && ClassShape.isAny(type, Charset.class, ZoneId.class)) {
      return getRegistration(ClassShape.isAny(type, Charset.class) ? Charset.class : ZoneId.class);
    }
    return choose(type);
  }

  /** Registers a class by name. A numeric id would depend on the order in which classes are met. */
  final Registration byName(Class<?> type, Serializer<?> serializer) {
    return getClassResolver()
        .register(new Registration(type, serializer, DefaultClassResolver.NAME));
  }

  /** Registers a class whose instances are refused. A null field of that class is still allowed. */
  final Registration refusing(Class<?> type, Supplier<RefusedClassException> refusal) {
    return byName(
        type,
        new Serializer<Object>() {
          @Override
          public void write(Kryo kryo, Output output, Object value) {
            throw refusal.get();
          }

          @Override
          public Object read(Kryo kryo, Input input, Class<?> unused) {
            throw refusal.get();
          }
        });
  }

  /** Registers a class whose values convert to those of a registered one without loss. */
  @SuppressWarnings("unchecked") // The serializer is that of the stored class.
  final <T, S> void registerAs(
      Class<T> type, Class<S> stored, Function<T, S> toStored, Function<S, T> fromStored) {
    Serializer<S> serializer = getSerializer(stored);
    register(
        type,
        new Serializer<T>() {
          @Override
          public void write(Kryo kryo, Output output, T value) {
            serializer.write(kryo, output, toStored.apply(value));
          }

          @Override
          public T read(Kryo kryo, Input input, Class<? extends T> unused) {
            return fromStored.apply(serializer.read(kryo, input, stored));
          }
        });
  }

  /** Registers a class that is made of two objects. */
  final <T> void registerPair(
      Class<?> type,
      Function<T, ?> first,
      Function<T, ?> second,
      BiFunction<Object, Object, T> make) {
    register(
        type,
        new Serializer<T>() {
          @Override
          public void write(Kryo kryo, Output output, T value) {
            beginParts();
            writeClassAndObject(output, first.apply(value));
            writeClassAndObject(output, second.apply(value));
            endParts();
          }

          @Override
          public T read(Kryo kryo, Input input, Class<? extends T> unused) {
            return make.apply(readClassAndObject(input), readClassAndObject(input));
          }
        });
  }

  private final class Optionals extends Serializer<Optional<?>> {
    @Override
    public void write(Kryo kryo, Output output, Optional<?> value) {
      beginParts();
      writeClassAndObject(output, value.orElse(null));
      endParts();
    }

    @Override
    public Optional<?> read(Kryo kryo, Input input, Class<? extends Optional<?>> type) {
      return Optional.ofNullable(readClassAndObject(input));
    }
  }
}
