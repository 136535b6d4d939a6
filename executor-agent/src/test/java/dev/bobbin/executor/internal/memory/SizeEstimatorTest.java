package dev.bobbin.executor.internal.memory;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.format.BlockFormat;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.openjdk.jol.info.GraphLayout;

class SizeEstimatorTest {
  private static final int RECORDS = 20_000;
  private static final List<String> COUNTRIES = List.of("Norway", "Peru", "Viet Nam");
  private static final Map<Integer, String> DICTIONARY =
      IntStream.range(0, 30_000).boxed().collect(toMap(key -> key, key -> "word " + key));

  record Row(long id, String name, double score, Object detail) {}

  static Stream<Arguments> shapes() {
    return Stream.of(
        shape("ASCII strings", random -> "x".repeat(random.nextInt(80)) + random.nextInt()),
        shape("wide strings", random -> "世界".repeat(random.nextInt(40)) + random.nextInt()),
        shape("longs", Random::nextLong),
        shape("small integers, which the JVM shares", random -> random.nextInt(100)),
        shape(
            "arrays of primitives",
            random ->
                random.nextBoolean() ? new int[random.nextInt(50)] : new byte[random.nextInt(50)]),
        shape("arrays of objects", random -> random.doubles(random.nextInt(9)).boxed().toArray()),
        shape(
            "records",
            random ->
                new Row(
                    1,
                    "name " + random.nextInt(),
                    2,
                    new Pair<>(random.nextLong(), "" + random.nextInt()))),
        shape(
            "records that share strings",
            random -> new Row(1, COUNTRIES.get(random.nextInt(3)), 2, null)),
        shape(
            "records that share a large map",
            random -> new Row(1, "" + random.nextInt(), 2, DICTIONARY)),
        shape(
            "nested collections",
            random ->
                new HashMap<>(
                    Map.of(
                        random.nextLong(),
                        new ArrayList<>(List.of(new TreeSet<>(List.of("a" + random.nextInt()))))))),
        shape(
            "one record in thousands is huge",
            random -> new byte[random.nextInt(5000) == 0 ? 4 << 20 : 8]),
        shape(
            "one element in thousands is huge",
            random ->
                random.nextInt(4000) > 0
                    ? ""
                    : random
                        .ints(9000, 0, 3000)
                        .mapToObj(n -> new long[n == 0 ? 100_000 : 1])
                        .toList()),
        shape(
            "cycles",
            random -> {
              Object[] self = new Object[3];
              self[0] = self;
              return self;
            }));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void aBlocksFootprintIsWithinAFifthOfWhatJolMeasures(
      String name, Function<Random, Object> record) {
    Random random = new Random(1);
    Object[] records = Stream.generate(() -> record.apply(random)).limit(RECORDS).toArray();
    TestStore test = new TestStore(256 << 20, 1);
    test.store
        .putIteratorAsValues(
            new BlockId.Partition(0, 0),
            StorageLevel.MEMORY_ONLY,
            new BlockFormat.Values<>(Codecs.kryo(), TestStore.FORMAT.encoding()),
            Arrays.asList(records).iterator())
        .records()
        .close();
    assertThat(test.budget.use().getStorage())
        .isCloseTo(GraphLayout.parseInstance((Object) records).totalSize(), withinPercentage(20));
  }

  @Test
  void aLongChainDoesNotOverflowTheStack() {
    Object[] chain = new Object[1];
    for (int link = 1; link < 200_000; link++) {
      chain = new Object[] {chain};
    }
    assertThat(SizeEstimator.of(chain, true))
        .isEqualTo(200_000 * SizeEstimator.of(new Object[1], true));
  }

  private static Arguments shape(String name, Function<Random, Object> record) {
    return Arguments.of(name, record);
  }
}
