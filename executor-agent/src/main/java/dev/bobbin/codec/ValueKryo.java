package dev.bobbin.codec;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.CollectionSerializer;
import com.esotericsoftware.kryo.serializers.DefaultSerializers;
import com.esotericsoftware.kryo.serializers.FieldSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.sql.Time;
import java.util.AbstractMap;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.ConcurrentModificationException;
import java.util.Date;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The Kryo for values. A class is written by the first of these that applies: a serializer for
 * exactly that class; the serializer of a public equivalent, for a non-public JDK collection or
 * entry; its fields, if they hold all its state; or Java serialization. Otherwise it is refused.
 */
@SuppressWarnings({"rawtypes", "unchecked", "JavaUtilDate", "JdkObsolete"}) // Users' choices.
final class ValueKryo extends ExactKryo {
  /** Matches the JDK's non-public, serializable sets and maps that look keys up by equals. */
  private static final Pattern FACTORY_COLLECTIONS =
      Pattern.compile(
          "java\\.util\\.(ImmutableCollections\\$.*|Collections\\$(Empty|Singleton)(Set|Map))");

  private static final @Nullable Field ACCESS_ORDER = accessOrderField();

  private final References references = new References();
  private final Registration ownSerialization =
      register(Serializable.class, new OwnSerialization(references));
  private final JavaSerializer javaSerializer = new JavaSerializer();
  private List<Runnable> refills = new ArrayList<>();
  private int resolvedAtStart;

  ValueKryo() {
    setReferenceResolver(references);
    setReferences(true);
    registerAs(java.sql.Date.class, long.class, Date::getTime, java.sql.Date::new);
    registerAs(Time.class, long.class, Date::getTime, Time::new);
    registerAs(URI.class, String.class, URI::toString, URI::create);
    registerAs(StringBuilder.class, String.class, StringBuilder::toString, StringBuilder::new);
    registerAs(AtomicInteger.class, int.class, AtomicInteger::get, AtomicInteger::new);
    registerAs(AtomicLong.class, long.class, AtomicLong::get, AtomicLong::new);
    registerPair(
        AbstractMap.SimpleImmutableEntry.class,
        (Map.Entry<?, ?> entry) -> entry.getKey(),
        Map.Entry::getValue,
        AbstractMap.SimpleImmutableEntry::new);
    register(Locale.class, new Locales());
    register(EnumSet.class, new DefaultSerializers.EnumSetSerializer());
    registerSequence(ArrayList.class, ArrayList::new);
    registerSequence(ArrayDeque.class, ArrayDeque::new);
    registerSequence(LinkedList.class, size -> new LinkedList<>());
    register(HashSet.class, new Sets(set -> null, (none, size) -> new HashSet<>(capacity(size))));
    register(
        LinkedHashSet.class,
        new Sets(set -> null, (none, size) -> new LinkedHashSet<>(capacity(size))));
    register(
        TreeSet.class,
        new Sets(
            set -> ((SortedSet) set).comparator(),
            (order, size) -> new TreeSet<>((Comparator) order)));
    register(HashMap.class, new Maps(map -> null, (none, size) -> new HashMap<>(capacity(size))));
    register(WeakHashMap.class, new Maps(map -> null, (none, size) -> new WeakHashMap<>()));
    register(
        ConcurrentHashMap.class,
        new Maps(map -> null, (none, size) -> new ConcurrentHashMap<>(size)));
    register(
        LinkedHashMap.class,
        new Maps(
            ValueKryo::isInAccessOrder,
            (access, size) -> new LinkedHashMap<>(capacity(size), 0.75f, (Boolean) access)));
    register(
        TreeMap.class,
        new Maps(
            map -> ((SortedMap) map).comparator(),
            (order, size) -> new TreeMap<>((Comparator) order)));
    register(EnumMap.class, new EnumMaps());
  }

  @Override
  Registration choose(Class<?> type) {
    if (type.isArray()
        || type.isAnnotationPresent(DefaultSerializer.class)
        || ClassShape.isAny(type, KryoSerializable.class)) {
      return byName(type, getDefaultSerializer(type));
    }
    Class<?> equivalent = publicEquivalent(type);
    if (equivalent != null) {
      return getRegistration(equivalent);
    } else if (ClassShape.isPlain(type)) {
      return byName(type, type.isRecord() ? new FieldsSerializer(this, type) : byFields(type));
    } else if (ClassShape.isSerializableWhole(type)) {
      return ownSerialization;
    }
    String reason =
        type.isHidden()
            ? "it is a lambda that is not Serializable"
            : "neither a copy of its fields nor Java's serialization would hold all its state";
    return refusing(type, () -> RefusedClassException.asValue(type, reason));
  }

  private Serializer<?> byFields(Class<?> type) {
    FieldSerializer.FieldSerializerConfig config = new FieldSerializer.FieldSerializerConfig();
    // Synthetic fields hold an inner class's outer object and its captured variables.
    config.setIgnoreSyntheticFields(false);
    return new FieldSerializer<>(this, type, config);
  }

  private static @Nullable Class<?> publicEquivalent(Class<?> type) {
    if (!ClassShape.isJdk(type) || Modifier.isPublic(type.getModifiers())) {
      return null;
    } else if (ClassShape.isAny(type, EnumSet.class)) {
      return EnumSet.class;
    } else if (ClassShape.isAny(type, Map.Entry.class)) {
      return AbstractMap.SimpleEntry.class;
    } else if (!ClassShape.isAny(type, Set.class, Map.class, Queue.class)) {
      return ClassShape.isAny(type, Collection.class) ? ArrayList.class : null;
    }
    // A wrapper looks keys up as its hidden delegate does, which only Java serialization keeps.
    if ((ClassShape.isAny(type, Serializable.class)
            && !FACTORY_COLLECTIONS.matcher(type.getName()).matches())
        || ClassShape.isAny(type, Queue.class)
        || type.getEnclosingClass() == IdentityHashMap.class) {
      return null;
    } else if (ClassShape.isAny(type, Set.class)) {
      return ClassShape.isAny(type, SortedSet.class) ? TreeSet.class : LinkedHashSet.class;
    }
    return ClassShape.isAny(type, SortedMap.class) ? TreeMap.class : LinkedHashMap.class;
  }

  @Override
  void beginParts() {
    references.beginParts();
  }

  @Override
  void endParts() {
    references.endParts();
  }

  @Override
  void finishReading() {
    if (references.resolvedCount() != resolvedAtStart) {
      resolvedAtStart = references.resolvedCount();
      refills.forEach(Runnable::run);
      refills = new ArrayList<>();
    }
  }

  private void registerSequence(Class<?> type, IntFunction<Collection<Object>> make) {
    register(
        type,
        new CollectionSerializer<Collection<Object>>() {
          @Override
          protected Collection<Object> create(
              Kryo kryo, Input input, Class<? extends Collection<Object>> unused, int size) {
            return make.apply(size);
          }
        });
  }

  private static int capacity(int size) {
    return (int) Math.ceil(size / 0.75);
  }

  private static @Nullable Field accessOrderField() {
    return Stream.of(LinkedHashMap.class.getDeclaredFields())
        .filter(field -> field.getName().equals("accessOrder") && field.trySetAccessible())
        .findAny()
        .orElse(null);
  }

  private static Object isInAccessOrder(Object map) {
    if (!(map instanceof LinkedHashMap<?, ?> linked)) {
      return false;
    } else if (ACCESS_ORDER != null) {
      return FieldsSerializer.get(ACCESS_ORDER, map);
    }
    // Outside a container java.util is closed to reflection, so observe how a copy behaves.
    Map<Object, Object> copy = (Map<Object, Object>) linked.clone();
    copy.clear();
    List.of(1, 2, 1).forEach(key -> copy.put(key, key));
    return copy.keySet().iterator().next().equals(2);
  }

  /** Writes a locale as its tag if that is exact, which is far shorter than its serialized form. */
  private final class Locales extends Serializer<Locale> {
    @Override
    public void write(Kryo kryo, Output output, Locale locale) {
      String tag = locale.toLanguageTag();
      boolean exact = Locale.forLanguageTag(tag).equals(locale);
      output.writeString(exact ? tag : null);
      if (!exact) {
        ownSerialization.getSerializer().write(kryo, output, locale);
      }
    }

    @Override
    public Locale read(Kryo kryo, Input input, Class<? extends Locale> type) {
      String tag = input.readString();
      return tag != null
          ? Locale.forLanguageTag(tag)
          : (Locale) ownSerialization.getSerializer().read(kryo, input, type);
    }
  }

  /**
   * Serializes a set or a map as one constructor argument, such as a comparator, then its size, and
   * its keys with any values. A key in a cycle is inserted before all its fields are read, so its
   * container is filled again at the end.
   */
  private abstract class Keyed<T> extends Serializer<T> {
    private final Function<T, ?> argument;
    private final BiFunction<Object, Integer, T> make;
    private final int objectsPerKey;

    Keyed(Function<T, ?> argument, BiFunction<Object, Integer, T> make, int objectsPerKey) {
      this.argument = argument;
      this.make = make;
      this.objectsPerKey = objectsPerKey;
    }

    abstract void fill(T container, Object[] contents);

    final void writeHeader(Output output, T container, int size) {
      beginParts();
      writeClassAndObject(output, argument.apply(container));
      endParts();
      output.writeVarInt(size, true);
    }

    final void requireNoneLeft(T container, int left) {
      if (left != 0) {
        throw new ConcurrentModificationException(
            "A " + container.getClass().getName() + " changed while it was being encoded");
      }
    }

    @Override
    public final T read(Kryo kryo, Input input, Class<? extends T> type) {
      Object given = readClassAndObject(input);
      int size = input.readVarInt(true);
      T container = make.apply(given, size);
      reference(container);
      Object[] contents = new Object[Math.multiplyExact(size, objectsPerKey)];
      boolean mayBeUnfinished = false;
      for (int i = 0; i < contents.length; i += objectsPerKey) {
        int resolvedBefore = references.resolvedCount();
        contents[i] = readClassAndObject(input);
        mayBeUnfinished |= references.resolvedCount() != resolvedBefore;
        if (objectsPerKey == 2) {
          contents[i + 1] = readClassAndObject(input);
        }
      }
      fill(container, contents);
      if (mayBeUnfinished) {
        refills.add(
            () -> {
              keysOf(container).clear();
              fill(container, contents);
              requireSize(container, size);
            });
      } else {
        requireSize(container, size);
      }
      return container;
    }

    private void requireSize(T container, int size) {
      Set<?> keys = keysOf(container);
      if (keys.size() != size) {
        throw RefusedClassException.asValue(
            container.getClass(),
            "%d of its %d keys came back equal to others, as when equals reads a transient field"
                .formatted(size - keys.size(), size));
      }
    }

    private Set<?> keysOf(T container) {
      return container instanceof Map<?, ?> map ? map.keySet() : (Set<?>) container;
    }
  }

  private final class Sets extends Keyed<Set<Object>> {
    Sets(Function<Set<Object>, ?> argument, BiFunction<Object, Integer, Set<Object>> make) {
      super(argument, make, 1);
    }

    @Override
    public void write(Kryo kryo, Output output, Set<Object> set) {
      int left = set.size();
      writeHeader(output, set, left);
      for (Object element : set) {
        writeClassAndObject(output, element);
        left--;
      }
      requireNoneLeft(set, left);
    }

    @Override
    void fill(Set<Object> set, Object[] contents) {
      Collections.addAll(set, contents);
    }
  }

  private final class Maps extends Keyed<Map<Object, Object>> {
    Maps(
        Function<Map<Object, Object>, ?> argument,
        BiFunction<Object, Integer, Map<Object, Object>> make) {
      super(argument, make, 2);
    }

    @Override
    public void write(Kryo kryo, Output output, Map<Object, Object> map) {
      int left = map.size();
      writeHeader(output, map, left);
      for (Map.Entry<Object, Object> entry : map.entrySet()) {
        writeClassAndObject(output, entry.getKey());
        writeClassAndObject(output, entry.getValue());
        left--;
      }
      requireNoneLeft(map, left);
    }

    @Override
    void fill(Map<Object, Object> map, Object[] contents) {
      for (int i = 0; i < contents.length; i += 2) {
        map.put(contents[i], contents[i + 1]);
      }
    }
  }

  /** Serializes EnumMaps. Only Java serialization can tell the enum type of an empty one. */
  private final class EnumMaps extends Serializer<Map<Object, Object>> {
    private final Maps filled =
        new Maps(
            map -> map.keySet().iterator().next(),
            (key, size) -> new EnumMap(((Enum<?>) key).getDeclaringClass()));

    @Override
    public void write(Kryo kryo, Output output, Map<Object, Object> map) {
      output.writeBoolean(map.isEmpty());
      (map.isEmpty() ? (Serializer) javaSerializer : filled).write(kryo, output, map);
    }

    @Override
    public Map<Object, Object> read(
        Kryo kryo, Input input, Class<? extends Map<Object, Object>> type) {
      return input.readBoolean()
          ? (Map<Object, Object>) javaSerializer.read(kryo, input, type)
          : filled.read(kryo, input, type);
    }
  }
}
