package dev.bobbin.codec;

import static java.util.Comparator.comparingInt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.executor.internal.format.ArrayDecoder;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class CodecsTest {
  enum Colour {
    RED,
    GREEN
  }

  record Order(
      String item, Colour colour, List<Integer> sizes, Map<String, LocalDate> dates, UUID id) {}

  @Property(seed = "1")
  void numbersComeBackAndSortByValue(@ForAll long first, @ForAll long second) {
    assertKeepsOrder(Codecs.LONG, first, second, Long::compare);
    assertKeepsOrder(Codecs.INT, (int) first, (int) second, Integer::compare);
    assertKeepsOrder(
        Codecs.DOUBLE,
        Double.longBitsToDouble(first),
        Double.longBitsToDouble(second),
        Double::compare);
    assertKeepsOrder(
        Codecs.FLOAT,
        Float.intBitsToFloat((int) first),
        Float.intBitsToFloat((int) second),
        Float::compare);
    assertKeepsOrder(Codecs.BOOLEAN, first < 0, second < 0, Boolean::compare);
  }

  @Property(seed = "2")
  void pairsOfBytesSortByTheirFirstPartAndThenTheirSecond(
      @ForAll("nearlyEqual") byte[] a,
      @ForAll("nearlyEqual") byte[] b,
      @ForAll("nearlyEqual") byte[] c,
      @ForAll("nearlyEqual") byte[] d) {
    Comparator<Pair<byte[], byte[]>> order =
        Comparator.<Pair<byte[], byte[]>, byte[]>comparing(Pair::key, Arrays::compareUnsigned)
            .thenComparing(Pair::value, Arrays::compareUnsigned);
    assertKeepsOrder(
        Codecs.pair(Codecs.BYTES, Codecs.BYTES), new Pair<>(a, b), new Pair<>(c, d), order);
  }

  @Provide
  Arbitrary<byte[]> nearlyEqual() {
    return Arbitraries.of((byte) 0, (byte) 1, (byte) 2, (byte) -1)
        .array(byte[].class)
        .ofMaxSize(20);
  }

  @Test
  void stringsSortByCodePoint() {
    List<String> ascending = List.of("", "\0", "a", "a\0", "ab", "é", "\uffff", "😀");
    for (String first : ascending) {
      ascending.forEach(
          second ->
              assertKeepsOrder(Codecs.STRING, first, second, comparingInt(ascending::indexOf)));
    }
  }

  @Test
  void aStringThatUtf8CannotHoldIsRefusedAndNotAltered() {
    assertThatThrownBy(() -> encode(Codecs.STRING, "ab\ud83d"))
        .hasMessageContaining("half a surrogate pair at index 2");
  }

  @Test
  void kryoTakesRecordsEnumsAndTheJdksOwnClasses() {
    Order order =
        new Order(
            "x".repeat(10_000),
            Colour.GREEN,
            Stream.of(1, 2).toList(),
            Collections.unmodifiableMap(new TreeMap<>(Map.of("due", LocalDate.of(2020, 1, 2)))),
            new UUID(1, 2));
    Codec<Pair<Order, Integer>> codec = Codecs.pair(Codecs.kryo(), Codecs.INT);
    Codec<Order> typed = Codecs.kryo(Order.class);
    assertThat(decode(typed, encode(typed, order))).isEqualTo(order);
    assertThat(encode(typed, order)).hasSizeLessThan(encode(Codecs.kryo(), order).length);
    assertThat(decode(codec, encode(codec, new Pair<>(order, 7)))).isEqualTo(new Pair<>(order, 7));
  }

  @Test
  void equalKryoKeysEncodeEquallyWhetherOrNotTheyShareObjects() {
    Codec<Pair<Object, Object>> keys = Codecs.<Pair<Object, Object>>kryo().forKeys();
    List<Integer> shared = new ArrayList<>(List.of(1));
    assertThat(encode(keys, new Pair<>(shared, shared)))
        .isEqualTo(encode(keys, new Pair<>(shared, new ArrayList<>(shared))));
  }

  @Test
  void kryoTakesTheJdksViewsWhateverTheyHold() {
    Order order = new Order("x", Colour.RED, List.of(1), Map.of(), new UUID(1, 2));
    Map<Colour, Order> map = new HashMap<>(Map.of(Colour.RED, order));
    Codec<Object> codec = Codecs.kryo();
    for (Object value :
        List.of(
            Map.entry(1, order),
            new ArrayList<>(map.entrySet()),
            map.keySet(),
            new ArrayList<>(List.of(1, order)).subList(1, 2),
            Collections.unmodifiableList(List.of(order)),
            Collections.unmodifiableMap(map),
            List.of(new EnumMap<>(map), order, new EnumMap<>(map)),
            new EnumMap<>(Colour.class),
            EnumSet.of(Colour.RED))) {
      assertThat(decode(codec, encode(codec, value))).isEqualTo(value);
    }
    assertThat(decode(codec, encode(codec, map.values()))).isEqualTo(List.of(order));
  }

  @Test
  void equalListsAreOneKryoKeyAndAnUnorderedSetIsNone() {
    Codec<Object> keys = Codecs.kryo().forKeys();
    List<String> list = List.of("a", "b");
    for (List<String> same :
        List.of(list.stream().toList(), Arrays.asList("a", "b"), new ArrayList<>(list))) {
      assertThat(encode(keys, new Pair<>(List.of(same, list), 1)))
          .isEqualTo(encode(keys, new Pair<>(List.of(list, list), 1)));
    }
    assertThatThrownBy(() -> encode(keys, List.of(Set.of(1, 2))))
        .hasMessageContaining("Use a TreeSet");
  }

  @Test
  void readingWithAnotherCodecIsAnError() {
    assertThatThrownBy(() -> decode(Codecs.INT, encode(Codecs.LONG, 1L)))
        .hasMessageContaining("read fewer bytes");
    assertThatThrownBy(() -> decode(Codecs.LONG, encode(Codecs.INT, 1)))
        .hasMessageContaining("read more bytes");
  }

  private static <T> void assertKeepsOrder(Codec<T> codec, T first, T second, Comparator<T> order) {
    for (Codec<T> form : List.of(codec, codec.forKeys())) {
      assertThat(order.compare(decode(form, encode(form, first)), first)).isZero();
    }
    assertThat(
            Integer.signum(
                Arrays.compareUnsigned(
                    encode(codec.forKeys(), first), encode(codec.forKeys(), second))))
        .isEqualTo(Integer.signum(order.compare(first, second)));
  }

  private static <T> byte[] encode(Codec<T> codec, T value) {
    ArrayEncoder encoder = new ArrayEncoder(1 << 20);
    codec.encode(value, encoder);
    return Arrays.copyOf(encoder.array(), encoder.size());
  }

  private static <T> T decode(Codec<T> codec, byte[] bytes) {
    return new ArrayDecoder().decode(codec, bytes, 0, bytes.length);
  }
}
