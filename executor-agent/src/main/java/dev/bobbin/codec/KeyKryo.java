package dev.bobbin.codec;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.lang.reflect.Array;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.sql.Time;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Date;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.Stack;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.Vector;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The Kryo for keys, whose bytes must be equal exactly when the keys are. It writes no references,
 * because equality ignores sharing, and writes classes that equal each other, such as all lists, as
 * one class. Java serialization guarantees neither, so a class with no serializer here is refused.
 */
@SuppressWarnings({"rawtypes", "unchecked", "JavaUtilDate", "JdkObsolete"}) // Users' choices.
final class KeyKryo extends ExactKryo {
  private static final int MAX_DEPTH = 500;
  private static final Pattern ESCAPE = Pattern.compile("%..");

  /** Converts a decoded value to its declared class, by that class. */
  private static final Map<Class<?>, Function<Object, Object>> CONVERSIONS =
      Map.ofEntries(
          conversion(LinkedList.class, (List list) -> new LinkedList<>(list)),
          conversion(Vector.class, (List list) -> new Vector<>(list)),
          conversion(Stack.class, KeyKryo::stackOf),
          conversion(CopyOnWriteArrayList.class, (List list) -> new CopyOnWriteArrayList<>(list)),
          conversion(SortedSet.class, (Set set) -> new TreeSet<>(set)),
          conversion(NavigableSet.class, (Set set) -> new TreeSet<>(set)),
          conversion(TreeSet.class, (Set set) -> new TreeSet<>(set)),
          conversion(ConcurrentSkipListSet.class, (Set set) -> new ConcurrentSkipListSet<>(set)),
          conversion(EnumSet.class, (Set set) -> EnumSet.copyOf(set)),
          conversion(SortedMap.class, (Map map) -> new TreeMap<>(map)),
          conversion(NavigableMap.class, (Map map) -> new TreeMap<>(map)),
          conversion(TreeMap.class, (Map map) -> new TreeMap<>(map)),
          conversion(ConcurrentMap.class, (Map map) -> new ConcurrentSkipListMap<>(map)),
          conversion(ConcurrentNavigableMap.class, (Map map) -> new ConcurrentSkipListMap<>(map)),
          conversion(ConcurrentSkipListMap.class, (Map map) -> new ConcurrentSkipListMap<>(map)),
          conversion(EnumMap.class, (Map map) -> new EnumMap<>(map)),
          conversion(
              AbstractMap.SimpleImmutableEntry.class,
              (Map.Entry entry) -> new AbstractMap.SimpleImmutableEntry<>(entry)),
          conversion(java.sql.Date.class, (Date date) -> new java.sql.Date(date.getTime())),
          conversion(Time.class, (Date date) -> new Time(date.getTime())));

  /** Writes an empty EnumSet or EnumMap. Only Java serialization can tell its enum type. */
  private final JavaSerializer emptyEnumSerializer = new JavaSerializer();

  KeyKryo() {
    register(ArrayList.class, new Lists());
    register(TreeSet.class, new Sets());
    register(TreeMap.class, new Maps());
    registerAs(Locale.class, String.class, KeyKryo::tagOf, Locale::forLanguageTag);
    registerAs(URI.class, String.class, KeyKryo::textOf, URI::create);
    registerAs(InetAddress.class, byte[].class, InetAddress::getAddress, KeyKryo::addressOf);
  }

  /** Returns whether a key is decoded as this class only where the class is declared. */
  static boolean needsDeclaring(Class<?> type) {
    return CONVERSIONS.containsKey(type);
  }

  @Override
  Registration choose(Class<?> type) {
    if (type.isArray()) {
      return byName(type, new ObjectArrays(type.getComponentType()));
    } else if (ClassShape.isJdk(type)) {
      return chooseForJdk(type);
    } else if (ClassShape.isAny(type, List.class, Set.class, Map.class)) {
      return refusing(
          type, "it equals collections of other classes. Use a list, a TreeSet or a TreeMap");
    } else if (!ClassShape.ownsItsState(type)) {
      return refusing(type, "it is a lambda, or inherits state from a class of the JDK");
    } else if (ClassShape.hasSerializationHooks(type)
        && (ClassShape.hasTransientFields(type)
            || (ClassShape.hasMethod(type, "readResolve")
                && !KeyFieldsSerializer.hasOwnEquals(type)))) {
      return refusing(type, "it needs its own serialization, in which equal objects may differ");
    }
    return byName(type, new KeyFieldsSerializer(this, type));
  }

  private Registration chooseForJdk(Class<?> type) {
    if (ClassShape.isAny(type, List.class)) {
      return getRegistration(ArrayList.class);
    } else if (ClassShape.isAny(type, SortedSet.class, EnumSet.class)) {
      return getRegistration(TreeSet.class);
    } else if (ClassShape.isAny(type, SortedMap.class, EnumMap.class)) {
      return getRegistration(TreeMap.class);
    } else if (ClassShape.isAny(type, Map.Entry.class)) {
      return getRegistration(AbstractMap.SimpleEntry.class);
    } else if (ClassShape.isAny(type, InetAddress.class)) {
      return getRegistration(InetAddress.class);
    } else if (ClassShape.isAny(type, Collection.class, Map.class)) {
      return refusing(type, "equal ones may differ in order. Use a TreeSet, a TreeMap or a list");
    } else if (isSqlDate(type)) {
      return refusing(
          type, "it equals a java.util.Date. Name its class in kryo(Class), or as a field's type");
    }
    return refusing(type, "equal ones are not known to encode equally");
  }

  private Registration refusing(Class<?> type, String reason) {
    return refusing(type, () -> RefusedClassException.asKey(type, reason));
  }

  @Override
  void writeDeclared(Output output, @Nullable Object value, Class<?> declared) {
    if (value instanceof Date date && value.getClass() == declared && isSqlDate(declared)) {
      writeClassAndObject(output, new Date(date.getTime()));
      return;
    }
    writeClassAndObject(output, value);
    if (isEmptyOfEnums(value, declared)) {
      // Write a copy, because Java's stream would shorten a repeated object to a reference.
      emptyEnumSerializer.write(
          this, output, value instanceof EnumSet<?> set ? set.clone() : new EnumMap((Map) value));
    }
  }

  @Override
  @Nullable Object readDeclared(Input input, Class<?> declared) {
    Object value = readClassAndObject(input);
    if (value == null || declared.isInstance(value)) {
      return value;
    } else if (isEmptyOfEnums(value, declared)) {
      return emptyEnumSerializer.read(this, input, declared);
    }
    Function<Object, Object> conversion = CONVERSIONS.get(declared);
    if (conversion == null) {
      throw RefusedClassException.asKey(declared, "it is read as a " + value.getClass().getName());
    }
    return conversion.apply(value);
  }

  /** Refuses a deeply nested key. Without references, depth is the only sign of a cycle. */
  void requireShallow(Class<?> type) {
    if (getDepth() > MAX_DEPTH) {
      throw RefusedClassException.asKey(
          type, "it holds itself, or lies more than " + MAX_DEPTH + " objects deep");
    }
  }

  @Override
  public Registration writeClass(Output output, @Nullable Class type) {
    if (type != null) {
      requireShallow(type);
    }
    return super.writeClass(output, type);
  }

  private static boolean isSqlDate(Class<?> type) {
    return type == java.sql.Date.class || type == Time.class;
  }

  private static boolean isEmptyOfEnums(@Nullable Object value, Class<?> declared) {
    return (declared == EnumSet.class && value instanceof Set<?> set && set.isEmpty())
        || (declared == EnumMap.class && value instanceof Map<?, ?> map && map.isEmpty());
  }

  private static <T> Map.Entry<Class<?>, Function<Object, Object>> conversion(
      Class<?> declared, Function<T, Object> convert) {
    return Map.entry(declared, value -> convert.apply((T) value));
  }

  private static Object stackOf(List<Object> list) {
    Stack<Object> stack = new Stack<>();
    stack.addAll(list);
    return stack;
  }

  private static String tagOf(Locale locale) {
    String tag = locale.toLanguageTag();
    if (!Locale.forLanguageTag(tag).equals(locale)) {
      throw RefusedClassException.asKey(Locale.class, "no language tag stands for " + locale);
    }
    return tag;
  }

  /** Returns one canonical spelling for all URIs that {@link URI#equals} takes as equal. */
  private static String textOf(URI uri) {
    StringBuilder text = new StringBuilder();
    if (uri.getScheme() != null) {
      text.append(uri.getScheme().toLowerCase(Locale.ROOT)).append(':');
    }
    if (uri.isOpaque()) {
      text.append(uri.getRawSchemeSpecificPart());
    } else {
      if (uri.getHost() != null) {
        text.append("//")
            .append(uri.getRawUserInfo() == null ? "" : uri.getRawUserInfo() + "@")
            .append(uri.getHost().toLowerCase(Locale.ROOT))
            .append(uri.getPort() < 0 ? "" : ":" + uri.getPort());
      } else if (uri.getRawAuthority() != null) {
        text.append("//").append(uri.getRawAuthority());
      } else if (uri.getRawPath().isEmpty()
          ? uri.isAbsolute()
          : uri.getRawPath().startsWith("//")) {
        text.append("//");
      }
      text.append(uri.getRawPath())
          .append(uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery());
    }
    text.append(uri.getRawFragment() == null ? "" : "#" + uri.getRawFragment());
    return ESCAPE.matcher(text).replaceAll(escape -> escape.group().toUpperCase(Locale.ROOT));
  }

  private static InetAddress addressOf(byte[] bytes) {
    try {
      return bytes.length == 4
          ? InetAddress.getByAddress(bytes)
          : Inet6Address.getByAddress(null, bytes, -1);
    } catch (UnknownHostException e) {
      throw new KryoException(e);
    }
  }

  private void writeAll(Output output, Collection<?> elements) {
    output.writeVarInt(elements.size(), true);
    for (Object element : elements) {
      writeClassAndObject(output, element);
    }
  }

  private List<Object> readAll(Input input) {
    List<Object> elements = new ArrayList<>();
    for (int left = input.readVarInt(true); left > 0; left--) {
      elements.add(readClassAndObject(input));
    }
    return elements;
  }

  private static void requireNaturalOrder(Object sorted, @Nullable Comparator<?> comparator) {
    if (comparator != null && !comparator.equals(Comparator.naturalOrder())) {
      throw RefusedClassException.asKey(
          sorted.getClass(), "it has a comparator, so equal ones may differ in order. Use a list");
    }
  }

  /** Serializes lists. Kryo's serializer changes format when all elements have one class. */
  private final class Lists extends Serializer<List<?>> {
    @Override
    public void write(Kryo kryo, Output output, List<?> list) {
      writeAll(output, list);
    }

    @Override
    public List<?> read(Kryo kryo, Input input, Class<? extends List<?>> type) {
      return readAll(input);
    }
  }

  private final class Sets extends Serializer<Set<?>> {
    @Override
    public void write(Kryo kryo, Output output, Set<?> set) {
      if (set instanceof SortedSet<?> sorted) {
        requireNaturalOrder(set, sorted.comparator());
      }
      writeAll(output, set);
    }

    @Override
    public Set<?> read(Kryo kryo, Input input, Class<? extends Set<?>> type) {
      List elements = readAll(input);
      return areEnums(elements) ? EnumSet.copyOf(elements) : new TreeSet<>(elements);
    }
  }

  private final class Maps extends Serializer<Map<?, ?>> {
    @Override
    public void write(Kryo kryo, Output output, Map<?, ?> map) {
      if (map instanceof SortedMap<?, ?> sorted) {
        requireNaturalOrder(map, sorted.comparator());
      }
      writeAll(output, map.keySet());
      writeAll(output, map.values());
    }

    @Override
    public Map<?, ?> read(Kryo kryo, Input input, Class<? extends Map<?, ?>> type) {
      List<Object> keys = readAll(input);
      Iterator<Object> values = readAll(input).iterator();
      Map<Object, Object> map = new TreeMap<>();
      keys.forEach(key -> map.put(key, values.next()));
      return areEnums(keys) ? new EnumMap(map) : map;
    }
  }

  private static boolean areEnums(List<?> elements) {
    return !elements.isEmpty() && elements.get(0) instanceof Enum;
  }

  private final class ObjectArrays extends Serializer<Object[]> {
    private final Class<?> component;

    ObjectArrays(Class<?> component) {
      this.component = component;
    }

    @Override
    public void write(Kryo kryo, Output output, Object[] array) {
      output.writeVarInt(array.length, true);
      for (Object element : array) {
        writeDeclared(output, element, component);
      }
    }

    @Override
    public Object[] read(Kryo kryo, Input input, Class<? extends Object[]> type) {
      Object[] array = (Object[]) Array.newInstance(component, input.readVarInt(true));
      Arrays.setAll(array, unused -> readDeclared(input, component));
      return array;
    }
  }
}
