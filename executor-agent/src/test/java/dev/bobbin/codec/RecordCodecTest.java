package dev.bobbin.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.executor.internal.format.ArrayDecoder;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.executor.internal.io.Digester;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DayOfWeek;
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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

@SuppressWarnings("ArrayRecordComponent") // Users have them.
class RecordCodecTest {
  private enum Colour {
    RED,
    GREEN {},
    BLUE
  }

  private record Primitives(boolean z, byte b, short s, char c, int i, long l, float f, double d) {}

  private record Box<T>(T value) {}

  private record Tree(String name, List<Tree> children) {}

  private record Mixed(
      Primitives primitives,
      Integer boxed,
      String text,
      Colour colour,
      byte[] bytes,
      int[] ints,
      long[][] longs,
      float[] floats,
      double[] doubles,
      char[] chars,
      String[] names,
      List<? extends List<Short>> lists,
      Box<Box<UUID>>[] boxes,
      Pair<String, Tree> pair) {}

  private record Times(
      Instant a,
      Duration b,
      LocalDate c,
      LocalTime d,
      LocalDateTime e,
      OffsetDateTime f,
      OffsetTime g,
      ZonedDateTime h,
      ZoneOffset i,
      Year j,
      YearMonth k,
      MonthDay l,
      DayOfWeek m) {}

  private record Zoned(ZoneId zone, Period period, ZonedDateTime time) {}

  private record Numbers(BigDecimal decimal, BigInteger integer, UUID id) {}

  private record Sequence(List<String> names, int[] numbers) {}

  private record Empty() {}

  private record Doubling(int value) {
    Doubling {
      value *= 2;
    }
  }

  private record Tagged(Set<String> tags) {}

  private record Order(long id, List<Tagged> items) {}

  private record Endless<T>(Endless<List<T>> next) {}

  private record Start(Endless<String> endless) {}

  private final Random random = new Random(1);

  @Test
  @SuppressWarnings("unchecked")
  void everyKindOfComponentComesBackAndSoDoesNull() {
    Tree tree = new Tree("root", Arrays.asList(new Tree(null, List.of()), null));
    Mixed full =
        new Mixed(
            new Primitives(
                true,
                Byte.MIN_VALUE,
                (short) -2,
                '\uffff',
                -4,
                Long.MIN_VALUE,
                -0f,
                -Double.MAX_VALUE),
            7,
            "a\0\1\u00e9\ud83d\ude00",
            Colour.GREEN,
            new byte[] {0, 1, -1},
            new int[] {1, -1},
            new long[][] {{5}, null, {}},
            new float[] {1.5f},
            new double[] {-2.5, 0},
            new char[] {'x'},
            new String[] {"", null},
            List.of(Arrays.asList((short) 1, null)),
            (Box<Box<UUID>>[]) new Box<?>[] {new Box<>(new Box<>(new UUID(-1, 1)))},
            new Pair<>("key", tree));
    Mixed nulls =
        new Mixed(
            null, null, null, null, null, null, null, null, null, null, null, null, null, null);
    Codec<Mixed> codec = Codecs.record(Mixed.class);

    for (Codec<Mixed> form : List.of(codec, codec.forKeys())) {
      for (Mixed value : List.of(full, nulls)) {
        assertThat(copy(form, value)).usingRecursiveComparison().isEqualTo(value);
      }
    }
    assertThat(copy(Codecs.record(Empty.class), new Empty())).isEqualTo(new Empty());
  }

  @Test
  void anHourThatRepeatsKeepsItsOffset() {
    ZoneId berlin = ZoneId.of("Europe/Berlin");
    ZonedDateTime later =
        LocalDateTime.of(2025, 10, 26, 2, 30).atZone(berlin).withLaterOffsetAtOverlap();
    Zoned value = new Zoned(berlin, Period.of(1, -14, 40), later);
    assertThat(copy(Codecs.record(Zoned.class), value)).isEqualTo(value);
  }

  @Test
  void primitivesSortInOrder() {
    assertSortsByComponents(
        Primitives.class,
        () ->
            new Primitives(
                random.nextBoolean(),
                pick(Byte.MIN_VALUE, (byte) -1, (byte) 1),
                pick((short) -300, (short) 5, (short) 300),
                pick('a', '\u8000'),
                pick(-1, 1),
                pick(Long.MIN_VALUE, 0L),
                pick(-0f, 0f, Float.NaN),
                pick(-1e300, -1.0, Double.NaN)));
  }

  @Test
  void timesSortAsTheyCompare() {
    assertSortsByComponents(
        Times.class,
        () -> {
          ZoneOffset offset = ZoneOffset.ofHours(random.nextInt(3) - 1);
          LocalDateTime time =
              LocalDateTime.of(
                  pick(-5, 1969, 2025), pick(2, 11), 3, random.nextInt(3), 0, 0, pick(0, 999));
          ZonedDateTime zoned =
              time.atZone(pick(offset, ZoneId.of("Europe/Paris"), ZoneId.of("Europe/Rome")));
          // With most components null, the later ones decide too.
          return new Times(
              seldom(time.toInstant(offset)),
              seldom(Duration.ofSeconds(pick(-1, 1), pick(0, 5))),
              seldom(time.toLocalDate()),
              seldom(time.toLocalTime()),
              seldom(time),
              seldom(time.atOffset(offset)),
              seldom(time.toLocalTime().atOffset(offset)),
              seldom(zoned),
              seldom(offset),
              seldom(Year.from(time)),
              seldom(YearMonth.from(time)),
              seldom(MonthDay.from(time)),
              seldom(time.getDayOfWeek()));
        });
  }

  @Test
  void bigNumbersSortByValueAndKeepTheirScale() {
    assertSortsByComponents(
        Numbers.class,
        () -> {
          BigInteger digits =
              BigInteger.valueOf(random.nextInt(41) - 20)
                  .multiply(BigInteger.TEN.pow(pick(0, 1, 30)));
          BigDecimal decimal =
              new BigDecimal(digits, pick(-3, 0, 1, 2, 31, Integer.MAX_VALUE, Integer.MIN_VALUE));
          return new Numbers(
              pick(null, decimal, decimal), seldom(digits), new UUID(pick(-1, 1), pick(-1, 1)));
        });
  }

  @Test
  void listsAndArraysSortByTheirElements() {
    Codec<Sequence> keys = Codecs.record(Sequence.class).forKeys();
    assertThat(
            Stream.of(
                    new Sequence(null, null),
                    new Sequence(List.of(), null),
                    new Sequence(Arrays.asList((String) null), null),
                    new Sequence(List.of("a"), new int[] {}),
                    new Sequence(List.of("a"), new int[] {-1, 9}),
                    new Sequence(List.of("a"), new int[] {0}),
                    new Sequence(List.of("a", "z"), null),
                    new Sequence(List.of("ab"), null))
                .map(key -> bytesOf(keys, key))
                .toList())
        .isSortedAccordingTo(Arrays::compareUnsigned);
  }

  @Test
  void anUnsupportedComponentIsRefusedByNameWhenTheCodecIsMade() {
    assertThatThrownBy(() -> Codecs.record(Order.class))
        .hasMessageContaining("the java.util.Set in Order.items.tags");
    assertThatThrownBy(() -> Codecs.record(Box.class))
        .hasMessageContainingAll("the java.lang.Object in Box.value", "type parameter");
    record Names(ArrayList<String> names) {}
    assertThatThrownBy(() -> Codecs.record(Names.class)).hasMessageContaining("declared as List");
    assertThatThrownBy(() -> Codecs.record(Start.class)).hasMessageContaining("nested without end");
  }

  @Test
  void aConstructorThatChangesAValueAgainIsRefused() {
    assertThatThrownBy(() -> copy(Codecs.record(Doubling.class), new Doubling(1)))
        .hasMessageContaining("changes 'value'");
    record Reversed(List<String> names) {
      Reversed {
        names = List.of(names.get(1), names.get(0));
      }
    }
    assertThatThrownBy(() -> copy(Codecs.record(Reversed.class), new Reversed(List.of("a", "b"))))
        .hasMessageContaining("changes 'names'");
  }

  @Test
  void aConstructorThatChangesALongOrADoubleAgainIsRefused() {
    record Later(long millis) {
      Later {
        millis += 1L << 32;
      }
    }
    record Negated(double amount) {
      Negated {
        amount = -amount;
      }
    }
    assertThatThrownBy(() -> copy(Codecs.record(Later.class), new Later(1)))
        .hasMessageContaining("changes 'millis'");
    assertThatThrownBy(() -> copy(Codecs.record(Negated.class), new Negated(0.0)))
        .hasMessageContaining("changes 'amount'");
  }

  @Test
  void aConstructorMayKeepACopy() {
    record Rows(List<int[]> rows) {
      Rows {
        rows = rows.stream().map(int[]::clone).toList();
      }
    }
    assertThat(copy(Codecs.record(Rows.class), new Rows(List.of(new int[] {1, 2}))).rows())
        .containsExactly(new int[] {1, 2});
  }

  @Test
  void aRecordThatHoldsItselfIsRefusedByNameButHasADigest() {
    record Ring(int label, List<Ring> next) {}
    Codec<Ring> codec = Codecs.record(Ring.class);
    Function<Integer, Ring> ringOf =
        label -> {
          Ring ring = new Ring(label, new ArrayList<>());
          ring.next().add(ring);
          return ring;
        };

    assertThatThrownBy(() -> bytesOf(codec, ringOf.apply(1)))
        .hasMessageContaining("Ring: it holds itself");
    assertThat(sameDigest(codec, ringOf.apply(1), ringOf.apply(1))).isTrue();
    assertThat(sameDigest(codec, ringOf.apply(1), ringOf.apply(2))).isFalse();
  }

  @Test
  void aDigestIgnoresTheRoundingOfADecimalButNoDigitOfAnInteger() {
    Codec<Numbers> codec = Codecs.record(Numbers.class);
    BigInteger large = BigInteger.TEN.pow(30);
    Numbers one = new Numbers(BigDecimal.ONE, large, null);

    assertThat(
            sameDigest(codec, one, new Numbers(new BigDecimal("0.9999999999999999"), large, null)))
        .isTrue();
    assertThat(sameDigest(codec, one, new Numbers(BigDecimal.ONE, large.add(BigInteger.ONE), null)))
        .isFalse();
  }

  @Test
  void aCodecThatHasTravelledEqualsItsOriginal() throws Exception {
    Codec<Tree> codec = Codecs.record(Tree.class);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(List.of(codec, codec.forKeys()));
    }
    assertThat(new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject())
        .isEqualTo(List.of(codec, codec.forKeys()));
  }

  @Test
  void aDigestIgnoresRoundingAndTheOrderOfAListButNotThatOfComponentsOrAnArray() {
    record Sums(long first, long second, double[] totals, List<String> names) {}
    Codec<Sums> codec = Codecs.record(Sums.class);
    List<String> names = List.of("a", "b");
    Sums original = new Sums(1, 2, new double[] {0.1 + 0.2, 5}, names);

    assertThat(
            sameDigest(codec, original, new Sums(1, 2, new double[] {0.3, 5}, List.of("b", "a"))))
        .isTrue();
    assertThat(sameDigest(codec, original, new Sums(2, 1, new double[] {0.3, 5}, names))).isFalse();
    assertThat(sameDigest(codec, original, new Sums(1, 2, new double[] {5, 0.3}, names))).isFalse();
  }

  private static <T> boolean sameDigest(Codec<T> codec, T one, T other) {
    DigestEncoder first = new DigestEncoder(false);
    DigestEncoder second = new DigestEncoder(false);
    first.addRecord(0, one, codec);
    second.addRecord(0, other, codec);
    return Digester.same(first.digest(), second.digest());
  }

  private <T extends Record> void assertSortsByComponents(Class<T> type, Supplier<T> samples) {
    Codec<T> codec = Codecs.record(type);
    for (int i = 0; i < 5000; i++) {
      T one = samples.get();
      T other = samples.get();
      assertThat(List.of(copy(codec, one), copy(codec.forKeys(), one))).containsOnly(one);
      assertThat(
              Integer.signum(
                  Arrays.compareUnsigned(
                      bytesOf(codec.forKeys(), one), bytesOf(codec.forKeys(), other))))
          .as("%s and %s", one, other)
          .isEqualTo(Integer.signum(compareComponents(one, other)));
    }
  }

  @SuppressWarnings("unchecked")
  private static int compareComponents(Record one, Record other) {
    Comparator<Object> natural = (a, b) -> ((Comparable<Object>) a).compareTo(b);
    Comparator<Object> order =
        Comparator.nullsFirst(
            natural.thenComparing(
                value -> value instanceof BigDecimal decimal ? decimal.scale() : 0));
    return ClassShape.fields(one.getClass()).stream()
        .filter(Field::trySetAccessible)
        .mapToInt(
            field ->
                order.compare(FieldsSerializer.get(field, one), FieldsSerializer.get(field, other)))
        .filter(result -> result != 0)
        .findFirst()
        .orElse(0);
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private <T> T seldom(T value) {
    return random.nextInt(5) == 0 ? value : null;
  }

  private static <T> byte[] bytesOf(Codec<T> codec, T value) {
    ArrayEncoder out = new ArrayEncoder(1 << 20);
    codec.encode(value, out);
    return Arrays.copyOf(out.array(), out.size());
  }

  private static <T> T copy(Codec<T> codec, T value) {
    byte[] bytes = bytesOf(codec, value);
    return new ArrayDecoder().decode(codec, bytes, 0, bytes.length);
  }
}
