package dev.bobbin.codec;

import dev.bobbin.executor.internal.format.ArrayDecoder;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.Currency;
import java.util.Date;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Hashtable;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Random;
import java.util.Set;
import java.util.SimpleTimeZone;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;

/** Seeded values of many classes, drawn from ranges so small that equal ones are common. */
@SuppressWarnings({"JavaUtilDate", "JdkObsolete", "deprecation"})
final class KryoSamples {
  enum Suit {
    CLUBS,
    HEARTS {}
  }

  /** Not serializable, so Java's serialization alone cannot write what holds it. */
  record Box(Object first, Object second) {}

  static final class Basket extends ArrayList<Object> {
    Object owner;

    @Override
    public String toString() {
      return owner + super.toString();
    }
  }

  static final class Labelled extends HashMap<Object, Object> {
    int label;

    @Override
    public String toString() {
      return label + super.toString();
    }
  }

  static final class Stamped extends Date {
    final int station;

    Stamped(int station) {
      super(0);
      this.station = station;
    }

    @Override
    public String toString() {
      return "at " + station;
    }
  }

  static final class Money extends BigDecimal {
    final String unit;

    Money(int amount, String unit) {
      super(amount);
      this.unit = unit;
    }

    @Override
    public String toString() {
      return super.toString() + unit;
    }
  }

  static class Cell {
    final Object content;

    Cell(Object content) {
      this.content = content;
    }

    @Override
    @SuppressWarnings("EqualsGetClass")
    public boolean equals(Object other) {
      return other != null
          && other.getClass() == getClass()
          && Objects.equals(content, ((Cell) other).content);
    }

    @Override
    public int hashCode() {
      return Objects.hashCode(content);
    }

    @Override
    public String toString() {
      return "cell " + content;
    }
  }

  static final class SubCell extends Cell {
    SubCell(Object content) {
      super(content);
    }
  }

  static final class Hooked implements Serializable {
    transient Object content;

    private void writeObject(ObjectOutputStream out) throws IOException {
      out.defaultWriteObject();
      out.writeObject(content);
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      in.defaultReadObject();
      content = in.readObject();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Hooked hooked && Objects.equals(content, hooked.content);
    }

    @Override
    public int hashCode() {
      return Objects.hashCode(content);
    }

    @Override
    public String toString() {
      return "hooked " + content;
    }
  }

  private final Random random;

  KryoSamples(long seed) {
    random = new Random(seed);
  }

  static <T> byte[] encode(Codec<T> codec, T value) {
    ArrayEncoder encoder = new ArrayEncoder(1 << 26);
    codec.encode(value, encoder);
    return Arrays.copyOf(encoder.array(), encoder.size());
  }

  static <T> T copy(Codec<T> codec, T value) {
    byte[] bytes = encode(codec, value);
    return new ArrayDecoder().decode(codec, bytes, 0, bytes.length);
  }

  Object next(int depth) {
    if (depth == 0 || random.nextBoolean()) {
      return leaf();
    }
    Object first = next(depth - 1);
    Object second = random.nextBoolean() ? first : next(depth - 1);
    List<Object> both = List.of(first, second);
    Basket basket = new Basket();
    basket.owner = first;
    basket.add(second);
    Labelled labelled = new Labelled();
    labelled.label = random.nextInt(2);
    labelled.put("k", first);
    Hooked hooked = new Hooked();
    hooked.content = first;
    return pick(
        both,
        basket,
        labelled,
        hooked,
        new Box(first, second),
        new Box(first, null),
        new Cell(first),
        new SubCell(first),
        new ArrayList<>(both),
        new LinkedList<>(both),
        new Vector<>(both),
        new CopyOnWriteArrayList<>(both),
        Arrays.asList(first, second),
        Collections.unmodifiableList(both),
        Collections.nCopies(2, first),
        Optional.of(first),
        Map.entry(first, second),
        new AbstractMap.SimpleEntry<>(first, second),
        new AbstractMap.SimpleImmutableEntry<>(first, second),
        Set.of(first),
        Map.of("k", first),
        new LinkedHashSet<>(both),
        new HashMap<>(Map.of(first, second)),
        new Hashtable<>(Map.of("k", first)),
        new ConcurrentHashMap<>(Map.of("k", first)),
        new TreeMap<>(Map.of("k", first)),
        new ConcurrentSkipListMap<>(Map.of("k", first)),
        new TreeMap<>(Map.of(Suit.HEARTS, first)),
        new EnumMap<>(Map.of(Suit.HEARTS, first)),
        Collections.synchronizedMap(new HashMap<>(Map.of("k", first))));
  }

  private Object leaf() {
    int n = random.nextInt(3) - 1;
    ZonedDateTime autumn = ZonedDateTime.of(2021, 10, 31, 2, 30, 0, 0, ZoneId.of("Europe/Paris"));
    Timestamp timestamp = new Timestamp(n * 86_400_000L + 1_000);
    timestamp.setNanos(123_456 + random.nextInt(2));
    Set<Integer> descending =
        pick(
            new TreeSet<>(Comparator.<Integer>reverseOrder()),
            new ConcurrentSkipListSet<>(Comparator.<Integer>reverseOrder()));
    descending.addAll(List.of(n, 5));
    GregorianCalendar calendar = new GregorianCalendar(new SimpleTimeZone(n * 60_000, "mine"));
    calendar.setTimeInMillis(n);
    return this.<Object>pick(
        n,
        (long) n,
        (short) n,
        (byte) n,
        (char) n,
        n > 0,
        n * 0.0,
        n * 0.0f,
        Double.longBitsToDouble(0x7ff8000000000010L + n),
        Float.intBitsToFloat(0x7fc00010 + n),
        pick("", "a", "ab", "é", "\ud83d", "?", "\0"),
        "x".repeat(5_000 + n),
        BigInteger.valueOf(n),
        new BigInteger("" + n),
        BigInteger.TEN.pow(30 + n),
        BigDecimal.valueOf(n),
        new BigDecimal("" + n),
        new BigDecimal(BigInteger.valueOf(n), 1),
        new BigDecimal(BigInteger.TEN.pow(18 + n), n),
        new Money(n, pick("kr", "zł")),
        new UUID(n, 1),
        new Date(n),
        new java.sql.Date(n),
        new Time(n),
        timestamp,
        new Stamped(n),
        calendar,
        calendar.getTimeZone(),
        autumn.plusHours(n),
        autumn.plusHours(n).toOffsetDateTime(),
        autumn.plusHours(n).toOffsetDateTime().toOffsetTime(),
        autumn.toInstant().plusNanos(n),
        LocalDate.of(n, 1, 2),
        LocalTime.NOON.plusNanos(n),
        LocalDateTime.MIN.plusSeconds(n + 1),
        Duration.ofNanos(n),
        Period.of(n, 13, -n),
        Year.of(n),
        YearMonth.of(n, 2),
        MonthDay.of(2, 28 + n),
        ZoneOffset.ofTotalSeconds(n),
        ZoneOffset.ofHours(n),
        ZoneId.of(pick("UTC", "Z", "Asia/Tokyo", "GMT+1")),
        Locale.forLanguageTag(pick("zh-Hant", "zh", "de-DE-u-co-phonebk", "de-DE", "und")),
        new Locale(pick("no such", "de", "no"), "DE", pick("", "x")),
        URI.create(
            pick(
                "s://Host/%c3",
                "S://host/%C3",
                "s://host:01/",
                "s://host:1/",
                "file:/a",
                "file:///a",
                "file:////a",
                "a/b?c#d",
                "urn:x",
                "s://a_b/")),
        new File(pick("a", "a/", "b")),
        Currency.getInstance(pick("EUR", "JPY")),
        pick(StandardCharsets.UTF_8, StandardCharsets.UTF_16),
        BitSet.valueOf(new long[] {n, 0}),
        pick(int.class, Integer.class, Basket.class, Box[].class, List.of().getClass()),
        Optional.empty(),
        OptionalInt.of(n),
        OptionalLong.of(n),
        OptionalDouble.of(n * 0.0),
        pick(Suit.values()),
        DayOfWeek.of(2 + n),
        EnumSet.of(pick(Suit.values())),
        EnumSet.noneOf(Suit.class),
        new EnumMap<>(Suit.class),
        new TreeMap<>(),
        new TreeSet<>(),
        new TreeSet<>(Set.of(pick(Suit.values()))),
        new TreeSet<>(Set.of(n, 5)),
        descending,
        new ConcurrentSkipListSet<>(Set.of(n, 5)),
        new TreeMap<>(Map.of(n, 1, 5, 1)).keySet(),
        new TreeSet<>(Set.of(n, 5)).descendingSet(),
        new HashSet<>(Set.of(n)),
        List.of());
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
