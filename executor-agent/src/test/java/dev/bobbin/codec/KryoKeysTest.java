package dev.bobbin.codec;

import static dev.bobbin.codec.KryoSamples.copy;
import static dev.bobbin.codec.KryoSamples.encode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.codec.KryoSamples.Basket;
import dev.bobbin.codec.KryoSamples.Box;
import dev.bobbin.codec.KryoSamples.Hooked;
import dev.bobbin.codec.KryoSamples.Suit;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.sql.Timestamp;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

@SuppressWarnings({"JdkObsolete", "JavaUtilDate", "EqualsHashCode", "overrides"})
class KryoKeysTest {
  private static final Codec<Object> KEYS = Codecs.kryo().forKeys();

  @Test
  void samplesEncodeEquallyJustWhenTheyAreEqual() {
    KryoSamples samples = new KryoSamples(2);
    Map<ByteBuffer, Object> byBytes = new HashMap<>();
    Map<Object, ByteBuffer> byEquals = new HashMap<>();
    int repeats = 0;
    for (int i = 0; i < 6_000; i++) {
      Object key = samples.next(i % 3);
      ByteBuffer bytes;
      try {
        bytes = ByteBuffer.wrap(encode(KEYS, key));
      } catch (RefusedClassException refused) {
        continue;
      }
      repeats += byBytes.containsKey(bytes) ? 1 : 0;
      assertThat(key.equals(byBytes.computeIfAbsent(bytes, unused -> key)))
          .as("merged %s", key)
          .isTrue();
      assertThat(byEquals.computeIfAbsent(key, unused -> bytes))
          .as("split %s", key)
          .isEqualTo(bytes);
      Object copy = copy(KEYS, key);
      assertThat(key.equals(copy)).as("%s as %s", key, copy).isTrue();
      assertThat(ByteBuffer.wrap(encode(KEYS, copy))).isEqualTo(bytes);
    }
    assertThat(byBytes.size()).isGreaterThan(500);
    assertThat(repeats).isGreaterThan(3_000);
  }

  @Test
  void arraysAndAddressesAreComparedByContent() throws UnknownHostException {
    double otherNan = Double.longBitsToDouble(0x7ff8000000000001L);
    assertThat(encode(KEYS, new Object[] {new double[] {otherNan}, new String[] {"ab", "ab"}}))
        .isEqualTo(
            encode(
                KEYS,
                new Object[] {new double[] {Double.NaN}, new String[] {"ab", "cab".substring(1)}}));
    InetAddress named = InetAddress.getByAddress("home", new byte[] {127, 0, 0, 1});
    assertThat(encode(KEYS, named))
        .isEqualTo(encode(KEYS, InetAddress.getByAddress(named.getAddress())));
    assertThat(copy(KEYS, named)).isEqualTo(named);
  }

  record Declared(
      LinkedList<Integer> list,
      TreeSet<Suit> sorted,
      EnumSet<Suit> none,
      EnumSet<Suit> noneAgain,
      EnumMap<Suit, Integer> empty,
      java.sql.Date day,
      Timestamp time) {}

  @Test
  void aKeyComesBackAsTheClassThatIsDeclared() {
    EnumSet<Suit> none = EnumSet.noneOf(Suit.class);
    Function<EnumSet<Suit>, Declared> with =
        again ->
            new Declared(
                new LinkedList<>(List.of(1)),
                new TreeSet<>(Set.of(Suit.HEARTS)),
                none,
                again,
                new EnumMap<>(Suit.class),
                new java.sql.Date(5),
                new Timestamp(6));
    assertThat(copy(KEYS, with.apply(none))).isEqualTo(with.apply(none));
    assertThat(encode(KEYS, with.apply(none))).isEqualTo(encode(KEYS, with.apply(none.clone())));
    assertThat(copy(Codecs.kryo(java.sql.Date.class).forKeys(), new java.sql.Date(5)))
        .isExactlyInstanceOf(java.sql.Date.class)
        .hasTime(5);
  }

  static class Account {
    int id = 1;

    @Override
    public boolean equals(Object other) {
      return other instanceof Account account && id == account.id;
    }
  }

  static final class Savings extends Account {}

  static final class CachesItsHash {
    int hash;

    @Override
    public boolean equals(Object other) {
      return other instanceof CachesItsHash;
    }
  }

  static final class Hidden {
    transient int id;

    Hidden(int id) {
      this.id = id;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Hidden hidden && id == hidden.id;
    }
  }

  record Noted(int id, UUID note) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Noted noted && id == noted.id;
    }
  }

  record AnyCase(String name) {
    @Override
    public boolean equals(Object other) {
      return other instanceof AnyCase word && name.equalsIgnoreCase(word.name);
    }
  }

  record Edge(int from, int to) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Edge edge
          && ((from == edge.from && to == edge.to) || (from == edge.to && to == edge.from));
    }
  }

  record Point(double x, double y) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Point point && x == point.x && y == point.y;
    }
  }

  record Lowered(String name) {
    Lowered {
      name = name.toLowerCase(Locale.ROOT).trim();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Lowered word && name.equalsIgnoreCase(word.name);
    }
  }

  @Test
  void aKeyWhoseBytesCouldDisagreeWithEqualsIsRefusedByName() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    for (Object key :
        List.of(
            new Savings(),
            new CachesItsHash(),
            new Hidden(1),
            new Noted(1, new UUID(1, 2)),
            new AnyCase("1"),
            new Edge(0, 0),
            new Point(1, -0.0),
            new Basket(),
            new Hooked(),
            new java.sql.Date(0),
            new GregorianCalendar(),
            new TreeSet<>(Comparator.<Integer>reverseOrder()),
            new ArrayDeque<>(),
            cycle)) {
      assertThatThrownBy(() -> encode(KEYS, new Box(key, 1)))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContainingAll(key.getClass().getName(), "Codecs.converted");
    }
  }

  @Test
  void aKeyWhoseEqualsAgreesWithItsFieldsIsTaken() {
    for (Object key :
        List.of(
            new Account(), new Lowered("Ab"), new Point(0, 0), new Noted(1, null), new Hidden(0))) {
      assertThat(copy(KEYS, key)).isEqualTo(key);
    }
  }
}
