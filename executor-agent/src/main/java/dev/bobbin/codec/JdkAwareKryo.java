package dev.bobbin.codec;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.CollectionSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import com.esotericsoftware.kryo.serializers.MapSerializer;
import com.esotericsoftware.kryo.util.DefaultInstantiatorStrategy;
import java.io.Serializable;
import java.lang.reflect.Modifier;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;
import org.objenesis.strategy.StdInstantiatorStrategy;

/**
 * Kryo that copes with the JDK's classes without opening them. The collections and entries that no
 * program can name, such as views and what {@code List.of} returns, are written as their plain
 * public kin, so equal ones also encode equally.
 */
@SuppressWarnings("rawtypes") // Kryo's signatures.
final class JdkAwareKryo extends Kryo {
  private final boolean forKeys;

  JdkAwareKryo(boolean forKeys) {
    this.forKeys = forKeys;
    setRegistrationRequired(false);
    // Sharing must not change the bytes of a key.
    setReferences(!forKeys);
    setInstantiatorStrategy(new DefaultInstantiatorStrategy(new StdInstantiatorStrategy()));
    register(
        ArrayList.class, forKeys ? new KeyLists() : new CollectionSerializer<ArrayList<Object>>());
    register(AbstractMap.SimpleEntry.class, new Entries());
    register(EnumMap.class, new EnumMaps());
    List.of(LinkedHashSet.class, LinkedHashMap.class, HashMap.class).forEach(this::register);
  }

  @Override
  public Registration getRegistration(Class type) {
    return super.getRegistration(type.getModule().isNamed() ? plainKin(type) : type);
  }

  @Override
  public Registration writeClass(Output output, @Nullable Class type) {
    if (forKeys
        && type != null
        && isAny(type, Set.class, Map.class)
        && !isAny(type, SortedSet.class, SortedMap.class, EnumSet.class, EnumMap.class)) {
      throw new IllegalArgumentException(
          "A key cannot hold a "
              + type.getName()
              + ": equal ones may differ in order. Use a TreeSet, a TreeMap or a list.");
    }
    return super.writeClass(output, type);
  }

  private static Class<?> plainKin(Class<?> type) {
    if (type.isInterface()
        || Modifier.isPublic(type.getModifiers())
        || isAny(type, SortedSet.class, SortedMap.class, EnumSet.class, Queue.class)) {
      return type;
    } else if (isAny(type, Map.Entry.class)) {
      return AbstractMap.SimpleEntry.class;
    } else if (isAny(type, Map.class)) {
      return LinkedHashMap.class;
    } else if (isAny(type, Set.class)) {
      return LinkedHashSet.class;
    }
    return isAny(type, Collection.class) ? ArrayList.class : type;
  }

  @Override
  protected Serializer<?> newDefaultSerializer(Class type) {
    return isClosed(type) ? new JavaSerializer() : super.newDefaultSerializer(type);
  }

  @Override
  public Serializer<?> getDefaultSerializer(Class type) {
    Serializer<?> serializer = super.getDefaultSerializer(type);
    // These two fill an empty instance, which not every class offers.
    boolean fills =
        serializer.getClass() == CollectionSerializer.class
            || serializer.getClass() == MapSerializer.class;
    return fills
            && isClosed(type)
            && Arrays.stream(type.getConstructors())
                .noneMatch(constructor -> constructor.getParameterCount() == 0)
        ? new JavaSerializer()
        : serializer;
  }

  private static boolean isClosed(Class<?> type) {
    return type.getModule().isNamed() && Serializable.class.isAssignableFrom(type);
  }

  private static boolean isAny(Class<?> type, Class<?>... kinds) {
    for (Class<?> kind : kinds) {
      if (kind.isAssignableFrom(type)) {
        return true;
      }
    }
    return false;
  }

  /** Kryo's own writes a list differently when all its elements are of one class. */
  private static final class KeyLists extends Serializer<Collection<?>> {
    @Override
    public void write(Kryo kryo, Output output, Collection<?> list) {
      output.writeVarInt(list.size(), true);
      list.forEach(element -> kryo.writeClassAndObject(output, element));
    }

    @Override
    public Collection<?> read(Kryo kryo, Input input, Class<? extends Collection<?>> type) {
      List<Object> list = new ArrayList<>();
      for (int left = input.readVarInt(true); left > 0; left--) {
        list.add(kryo.readClassAndObject(input));
      }
      return list;
    }
  }

  private static final class Entries extends Serializer<Map.Entry<?, ?>> {
    @Override
    public void write(Kryo kryo, Output output, Map.Entry<?, ?> entry) {
      kryo.writeClassAndObject(output, entry.getKey());
      kryo.writeClassAndObject(output, entry.getValue());
    }

    @Override
    public Map.Entry<?, ?> read(Kryo kryo, Input input, Class<? extends Map.Entry<?, ?>> type) {
      return new AbstractMap.SimpleEntry<>(
          kryo.readClassAndObject(input), kryo.readClassAndObject(input));
    }
  }

  /**
   * Only Java's serialization can tell the type of an empty one's keys, so that writes an empty
   * copy first.
   */
  private static final class EnumMaps extends Serializer<EnumMap<?, ?>> {
    private final JavaSerializer java = new JavaSerializer();

    @Override
    public void write(Kryo kryo, Output output, EnumMap<?, ?> map) {
      EnumMap<?, ?> empty = map.clone();
      empty.clear();
      java.write(kryo, output, empty);
      kryo.writeObject(output, new ArrayList<>(map.entrySet()));
    }

    @Override
    @SuppressWarnings("unchecked") // The entries are the map's own.
    public EnumMap<?, ?> read(Kryo kryo, Input input, Class<? extends EnumMap<?, ?>> type) {
      Map<Object, Object> map = (Map<Object, Object>) java.read(kryo, input, type);
      kryo.reference(map);
      for (Object entry : kryo.readObject(input, ArrayList.class)) {
        map.put(((Map.Entry<?, ?>) entry).getKey(), ((Map.Entry<?, ?>) entry).getValue());
      }
      return (EnumMap<?, ?>) (Object) map;
    }
  }
}
