package dev.bobbin.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.codec.KryoSamples.Basket;
import dev.bobbin.codec.KryoSamples.Box;
import dev.bobbin.codec.KryoSamples.Hooked;
import java.io.IOException;
import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.AbstractCollection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Properties;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class KryoValuesTest {
  @Test
  void everySampleComesBackEqualAndReadsTheSame() {
    KryoSamples samples = new KryoSamples(1);
    for (int i = 0; i < 3_000; i++) {
      Object value = samples.next(3);
      Object copy = copy(value);
      assertThat(value.equals(copy) && copy.equals(value)).as("%s as %s", value, copy).isTrue();
      // A calendar prints which of its fields it has worked out so far.
      if (!value.toString().contains("GregorianCalendar")) {
        assertThat(copy.toString()).isEqualTo(value.toString());
      }
      if (Modifier.isPublic(value.getClass().getModifiers())
          || !ClassShape.isJdk(value.getClass())) {
        assertThat(copy).hasSameClassAs(value);
      }
    }
  }

  @Test
  void valuesThatWereBuiltAlikeEncodeAlike() {
    Supplier<Object> build =
        () ->
            new CopyOnWriteArrayList<>(
                IntStream.range(0, 20).mapToObj(i -> new int[] {i}).toList());
    assertThat(KryoSamples.encode(Codecs.kryo(), build.get()))
        .isEqualTo(KryoSamples.encode(Codecs.kryo(), build.get()));
  }

  @Test
  void collectionsKeepHowTheyOrderAndLookUp() {
    Map<String, Box> recent = new LinkedHashMap<>(4, 0.75f, true);
    Map<String, Box> anyCase = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    Map<String, Box> inserted = new LinkedHashMap<>();
    for (String key : List.of("a", "b")) {
      List.of(recent, anyCase, inserted).forEach(map -> map.put(key, new Box(key, 1)));
    }
    assertThat(afterReadingA(copy(recent))).containsExactly("b", "a");
    assertThat(afterReadingA(copy(inserted))).containsExactly("a", "b");
    assertThat(copy(Collections.unmodifiableMap(anyCase)).get("A")).isEqualTo(new Box("a", 1));
    assertThat(copy(anyCase.keySet()).contains("A")).isTrue();

    Set<Box> identities = Collections.newSetFromMap(new IdentityHashMap<>());
    identities.addAll(List.of(new Box(1, 1), new Box(1, 1)));
    assertThat(copy(identities)).hasSize(2);

    Properties defaults = new Properties();
    defaults.setProperty("k", "v");
    assertThat(copy(new Properties(defaults)).getProperty("k")).isEqualTo("v");

    Queue<Integer> bounded = new ArrayBlockingQueue<>(1, false, List.of(1));
    assertThat(copy(bounded).offer(2)).isFalse();
    Queue<Integer> largest = new PriorityQueue<>(Comparator.reverseOrder());
    largest.addAll(List.of(1, 2));
    assertThat(copy(largest).peek()).isEqualTo(2);
  }

  private static Set<String> afterReadingA(Map<String, Box> map) {
    assertThat(map.get("a")).isNotNull();
    return map.keySet();
  }

  @Test
  void objectsWithoutEqualsKeepTheirState() {
    assertThat(copy(new Random(7)).nextLong()).isEqualTo(new Random(7).nextLong());
    assertThat(copy(Pattern.compile("a", Pattern.CASE_INSENSITIVE)).matcher("A").matches())
        .isTrue();
    assertThat(copy(new AtomicReference<>(new Box(1, 2))).get()).isEqualTo(new Box(1, 2));
    assertThat(copy(new AtomicLong(-3)).get()).isEqualTo(-3);
    assertThat(copy(new IOException("outer", new Error("inner"))))
        .hasMessage("outer")
        .hasRootCauseMessage("inner");
    Object[] arrays = {
      new Box[] {new Box(1, 2), null}, new int[][] {{1}}, new Basket[] {new Basket()}
    };
    assertThat(copy(arrays)).isEqualTo(arrays);
  }

  @Test
  void capturedVariablesComeBack() {
    capturing("kept").forEach(supplier -> assertThat(copy(supplier).get()).isEqualTo("kept"));
  }

  private static List<Supplier<String>> capturing(String text) {
    return List.of(
        (Supplier<String> & Serializable) () -> text,
        new Supplier<>() {
          @Override
          public String get() {
            return text;
          }
        });
  }

  static final class Single implements Serializable {
    static final Single ONLY = new Single();

    private Object readResolve() {
      return ONLY;
    }
  }

  static class Named {
    String name;
  }

  static final class Pet extends Named implements Serializable {}

  /** Its fields alone would skip the hook, and Java's serialization would skip the name. */
  static final class Resolved extends Named implements Serializable {
    private Object readResolve() {
      return this;
    }
  }

  record Masked(String secret) {
    @Override
    public String secret() {
      return "***";
    }
  }

  record Prefixed(String id) {
    Prefixed {
      id = "p-" + id;
    }
  }

  @Test
  void usersClassesComeBackAsTheyWere() {
    assertThat(copy(new Box(Single.ONLY, 1)).first()).isSameAs(Single.ONLY);
    assertThat(copy(new Masked("x"))).isEqualTo(new Masked("x"));
    Pet pet = new Pet();
    pet.name = "Rex";
    assertThat(copy(new AtomicReference<>(pet)).get().name).isEqualTo("Rex");
  }

  @Test
  void whatIsSharedStaysSharedAcrossBothSerializations() {
    int[] shared = {1};
    Basket basket = new Basket();
    basket.owner = shared;
    for (List<Object> both :
        List.<List<Object>>of(List.of(basket, shared), List.of(shared, basket))) {
      List<Object> copy = copy(both);
      assertThat(((Basket) copy.get(both.indexOf(basket))).owner)
          .isSameAs(copy.get(both.indexOf(shared)));
    }
    basket.add(new Box(shared, null));
    Basket copy = copy(basket);
    assertThat(((Box) copy.get(0)).first()).isSameAs(copy.owner);
  }

  static final class Vertex {
    final Set<Vertex> edges = new HashSet<>();
    final Queue<Vertex> pending = new ConcurrentLinkedQueue<>();
    int id;

    @Override
    public boolean equals(Object other) {
      return other instanceof Vertex vertex && id == vertex.id;
    }

    @Override
    public int hashCode() {
      return id;
    }
  }

  @Test
  void cyclesComeBackAndTheirSetsFindTheirElements() {
    List<Vertex> graph = Stream.generate(Vertex::new).limit(4).toList();
    IntStream.range(0, 4).forEach(i -> graph.get(i).id = i + 1);
    graph.forEach(vertex -> vertex.edges.addAll(graph));
    graph.forEach(vertex -> vertex.pending.add(vertex));
    List<Vertex> copy = copy(graph);
    for (Vertex vertex : copy) {
      assertThat(vertex.edges.containsAll(copy)).isTrue();
      assertThat(vertex.pending.peek()).isSameAs(vertex);
    }
    Hooked hooked = new Hooked();
    hooked.content = new Object[] {hooked};
    Hooked hookedCopy = copy(hooked);
    assertThat(((Object[]) hookedCopy.content)[0] == hookedCopy).isTrue();
  }

  static final class Bag extends AbstractCollection<Integer> {
    private transient List<Integer> elements = new ArrayList<>();

    @Override
    public Iterator<Integer> iterator() {
      return elements.iterator();
    }

    @Override
    public int size() {
      return elements.size();
    }
  }

  @Test
  void whatCannotBeKeptWholeIsRefusedByName() {
    Supplier<String> lambda = () -> "";
    for (Object value :
        List.of(
            lambda,
            Thread.currentThread(),
            new Bag(),
            new IdentityHashMap<>().keySet(),
            new Resolved(),
            new Prefixed("1"))) {
      assertRefused(new KryoSamples.Cell(new AtomicReference<>(value)), value.getClass());
    }
    List<Object> parts = new ArrayList<>();
    Box whole = new Box(parts, null);
    parts.add(whole);
    assertRefused(whole, Box.class);
  }

  private static void assertRefused(Object value, Class<?> culprit) {
    assertThatThrownBy(() -> copy(value))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll(culprit.getName(), "Codecs.converted");
  }

  @Test
  void nothingHoldsAValueOnceItIsDecoded() {
    int[] twice = new int[1];
    WeakReference<Object> written = new WeakReference<>(twice);
    WeakReference<Object> read = new WeakReference<>(copy(new Box(twice, twice)).first());
    twice = null;
    System.gc();
    assertThat(written.get()).isNull();
    assertThat(read.get()).isNull();
  }

  @Test
  void noRoomIsKeptForALargeValue() {
    Object large =
        List.of(
            "a".repeat(2_000_000), IntStream.range(0, 200_000).mapToObj(i -> new int[0]).toList());
    copy(large);
    KryoSamples.copy(Codecs.kryo().forKeys(), large);
    for (KryoEngines engines :
        List.of(KryoEngines.WITH_REFERENCES, KryoEngines.WITHOUT_REFERENCES)) {
      KryoEngines.Slot slot = engines.take();
      slot.release(true);
      assertThat(longestArray(slot, Collections.newSetFromMap(new IdentityHashMap<>())))
          .isBetween(4_096, 10_000);
    }
  }

  /** Walks Kryo's and the codec's objects, and the JDK's collections among them. */
  private static int longestArray(Object object, Set<Object> seen) {
    if (object == null || !seen.add(object)) {
      return 0;
    }
    Class<?> type = object.getClass();
    List<Object> parts = new ArrayList<>();
    if (object instanceof Object[] array) {
      Collections.addAll(parts, array);
    } else if (object instanceof AtomicReferenceArray<?> array) {
      IntStream.range(0, array.length()).mapToObj(array::get).forEach(parts::add);
    } else if (object instanceof Collection<?> collection) {
      parts.addAll(collection);
    } else if (ClassShape.ownsItsState(type)) {
      for (Field field : ClassShape.fields(type)) {
        field.setAccessible(true);
        parts.add(FieldsSerializer.get(field, object));
      }
    }
    int own = type.isArray() ? Array.getLength(object) : parts.size();
    return parts.stream().mapToInt(part -> longestArray(part, seen)).reduce(own, Math::max);
  }

  private static <T> T copy(T value) {
    return KryoSamples.copy(Codecs.kryo(), value);
  }
}
