package dev.bobbin.executor.internal.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Decoder;
import dev.bobbin.codec.Encoder;
import dev.bobbin.codec.Pair;
import dev.bobbin.protocol.internal.wire.Digest;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DigestEncoderTest {
  private static final Codec<Object> KRYO = Codecs.kryo();

  private record Vertex(String name, Set<String> links, double rank) {}

  @SuppressWarnings("UnusedVariable") // The digest reads them.
  private static final class Ring {
    Ring next = this;
    int value;
  }

  /** Writes its own list, and its numbers through a ready-made codec. */
  private enum Own implements Codec<List<Double>> {
    CODEC;

    @Override
    public void encode(List<Double> numbers, Encoder out) {
      out.writeSize(numbers.size());
      numbers.forEach(number -> Codecs.DOUBLE.encode(number, out));
    }

    @Override
    public List<Double> decode(Decoder in) {
      return Codecs.list(Codecs.DOUBLE).decode(in);
    }
  }

  @Test
  void orderAndRoundingAreNoDifferenceWhateverTheCodec() {
    for (int seed = 0; seed < 50; seed++) {
      Random first = new Random(seed);
      Random second = new Random(~seed);
      for (Codec<List<Double>> codec :
          List.of(Codecs.list(Codecs.DOUBLE), Own.CODEC, Codecs.<List<Double>>kryo())) {
        assertThat(same(codec, sums(first), sums(second))).as("seed %d, %s", seed, codec).isTrue();
      }
    }
  }

  /** Lists of sums, one of which cancels out, with everything in an order that chance decides. */
  private static List<List<Double>> sums(Random chance) {
    List<List<Double>> records = new ArrayList<>();
    for (int record = 0; record < 20; record++) {
      List<Double> terms =
          new ArrayList<>(new Random(record).doubles(500, 0, 1000).boxed().toList());
      Collections.shuffle(terms, chance);
      double sum = terms.stream().reduce(0.0, Double::sum);
      Collections.shuffle(terms, chance);
      List<Double> numbers = Arrays.asList(sum, 1 / sum, terms.stream().reduce(-sum, Double::sum));
      Collections.shuffle(numbers, chance);
      records.add(numbers);
    }
    Collections.shuffle(records, chance);
    return records;
  }

  @Test
  void statisticsOfLargeNumbersInAnotherOrderAreNoDifference() {
    double[] numbers = new Random(1).doubles(10_000, 0, 1e12).toArray();
    assertThat(
            same(
                KRYO,
                List.of(Arrays.stream(numbers).summaryStatistics()),
                List.of(Arrays.stream(numbers).sorted().summaryStatistics())))
        .isTrue();
  }

  @Test
  void sumsOfFloatsAreNoDifference() {
    List<Float> terms =
        new ArrayList<>(new Random(1).doubles(100_000).mapToObj(number -> (float) number).toList());
    float first = terms.stream().reduce(0f, Float::sum);
    Collections.shuffle(terms, new Random(2));
    float second = terms.stream().reduce(0f, Float::sum);
    assertThat(first).isNotEqualTo(second);
    assertThat(same(Codecs.FLOAT, List.of(first), List.of(second))).isTrue();
    assertThat(same(KRYO, List.of(new float[] {first}), List.of(new float[] {second}))).isTrue();
    assertThat(same(Codecs.FLOAT, List.of(first), List.of(first * 1.02f))).isFalse();
  }

  @Test
  void otherRandomNumbersAreADifferenceHoweverManyThereAre() {
    for (int count : List.of(1, 100, 1_000_000)) {
      assertThat(
              same(
                  Codecs.DOUBLE,
                  new Random(1).doubles(count).boxed().toList(),
                  new Random(5).doubles(count).boxed().toList()))
          .as("%d numbers", count)
          .isFalse();
    }
    assertThat(same(KRYO, List.of(new double[] {0.2, 0.8}), List.of(new double[] {0.3, 0.7})))
        .isFalse();
  }

  @Test
  void whatBelongsTogetherMustStayTogether() {
    assertThat(
            same(
                Codecs.pair(Codecs.INT, Codecs.INT),
                List.of(new Pair<>(1, 2)),
                List.of(new Pair<>(2, 1))))
        .isFalse();
    assertThat(
            same(
                Codecs.pair(Codecs.STRING, Codecs.DOUBLE),
                List.of(new Pair<>("a", 1.0), new Pair<>("b", 2.0)),
                List.of(new Pair<>("a", 2.0), new Pair<>("b", 1.0))))
        .isFalse();
    assertThat(same(KRYO, List.of(Map.of("a", 0, "b", 1)), List.of(Map.of("a", 1, "b", 0))))
        .isFalse();
    assertThat(
            same(
                Codecs.list(Codecs.INT),
                List.of(List.of(1, 2), List.of(3, 4)),
                List.of(List.of(1, 3), List.of(2, 4))))
        .isFalse();
  }

  @Test
  void noPartOfARecordHidesAChangeInAnother() {
    Runnable refused = () -> {};
    for (Object beside : List.of(Double.MAX_VALUE, 1.7e12, refused)) {
      assertThat(same(KRYO, List.of(new Pair<>(beside, 0.25)), List.of(new Pair<>(beside, 0.26))))
          .as("%s", beside)
          .isFalse();
    }
  }

  @Test
  void positionCountsInArrays() {
    assertThat(same(KRYO, List.of(new double[] {0, 1}), List.of(new double[] {1, 0}))).isFalse();
    assertThat(
            same(
                KRYO,
                List.<Object>of((Object) new String[] {"a", "b"}),
                List.<Object>of((Object) new String[] {"b", "a"})))
        .isFalse();
    assertThat(same(KRYO, List.of(new long[] {7, 9}), List.of(new long[] {9, 7}))).isFalse();
  }

  @Test
  void roundingIsNoDifferenceInAClassWithItsOwnSerialization() {
    record Resolved(double sum, BigDecimal exact) implements Serializable {
      Object readResolve() {
        return this;
      }
    }
    Resolved first = new Resolved(0.1 + 0.2, BigDecimal.valueOf(0.1 + 0.2));
    assertThat(same(KRYO, List.of(first), List.of(new Resolved(0.3, BigDecimal.valueOf(0.3)))))
        .isTrue();
  }

  @Test
  void aLongChainOfObjectsDoesNotOverflowTheStack() {
    Ring head = new Ring();
    for (int link = 0; link < 100_000; link++) {
      Ring next = head;
      head = new Ring();
      head.next = next;
    }
    assertThat(same(KRYO, List.of(head), List.of(new Ring()))).isFalse();
  }

  @Test
  void aRecordMoreOrLessIsADifference() {
    assertThat(same(Codecs.LONG, List.of(0L), List.of(0L, 0L))).isFalse();
    assertThat(same(Codecs.DOUBLE, List.of(), List.of(0.0))).isFalse();
    assertThat(same(Codecs.BYTES, List.of(new byte[] {1, 2}), List.of(new byte[] {2, 1})))
        .isFalse();
    assertThat(same(Codecs.DOUBLE, List.of(1.0), List.of(Double.NaN))).isFalse();
    assertThat(same(KRYO, List.of(new UUID(1, 2)), List.of(new UUID(1, 3)))).isFalse();
  }

  @Test
  void sharingAndTheOrderOfAHashTableAreNoDifference() {
    Vertex shared = new Vertex("a", new LinkedHashSet<>(List.of("b", "c")), 0.1 + 0.2);
    Vertex copy = new Vertex("a", new LinkedHashSet<>(List.of("c", "b")), 0.3);
    assertThat(same(KRYO, List.of(List.of(shared, shared)), List.of(List.of(shared, copy))))
        .isTrue();
    assertThat(same(KRYO, List.of(shared), List.of(new Vertex("a", Set.of("b", "d"), 0.3))))
        .isFalse();
  }

  @Test
  void cyclesAndWhatACodecRefusesHaveDigestsToo() {
    Ring other = new Ring();
    assertThat(same(KRYO, List.of(new Ring()), List.of(other.next))).isTrue();
    other.value++;
    assertThat(same(KRYO, List.of(new Ring()), List.of(other))).isFalse();
    Runnable refused = () -> {};
    assertThat(same(KRYO, List.of(1, refused), List.of(refused, 1))).isTrue();
  }

  @Test
  void aLargeObjectThatAllRecordsShareIsReadOnce() {
    AtomicInteger reads = new AtomicInteger();
    List<Integer> dictionary =
        new AbstractList<>() {
          @Override
          public Integer get(int index) {
            reads.incrementAndGet();
            return index;
          }

          @Override
          public int size() {
            return 5000;
          }
        };
    DigestEncoder digest = new DigestEncoder(true);
    IntStream.range(0, 1000)
        .forEach(record -> digest.addRecord(0, new Pair<>(record, dictionary), KRYO));
    assertThat(reads).hasValue(5000);
  }

  private static <T> boolean same(
      Codec<T> codec, List<? extends T> first, List<? extends T> second) {
    return DigestEncoder.same(digestOf(codec, first), digestOf(codec, second));
  }

  private static <T> Digest digestOf(Codec<T> codec, List<? extends T> records) {
    DigestEncoder digest = new DigestEncoder(false);
    records.forEach(record -> digest.addRecord(0, record, codec));
    return digest.digest();
  }
}
