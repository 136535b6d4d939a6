package dev.bobbin.it.storage;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways to read a shuffle, with far less memory than data. */
class ReducerTest {
  private static final Shuffle<Integer, Long> NUMBERS = Shuffle.of(1, 4, Codecs.INT, Codecs.LONG);

  @RegisterExtension final LocalApplication application = new LocalApplication();
  private Executor executor;

  @BeforeEach
  void start() {
    executor = application.executor(1, 1 << 20);
  }

  @Test
  void oneKeyWithMoreValuesThanFitStreamsThroughMoreRunsThanAreMergedAtOnce() {
    int values = 1_000_000;
    application.writeMaps(
        executor,
        NUMBERS,
        2,
        (out, map) ->
            LongStream.range(0, values)
                .forEach(value -> out.write(0, value % 1000 == 0 ? 9 : 7, value)));
    long spillsOfMaps = executor.count(Counter.SPILLS);
    Map<Integer, Long> sums = new HashMap<>();
    for (Pair<Integer, Iterator<Long>> group : reader(NUMBERS).grouped()) {
      assertThat(executor.storage().memory().budget().use().getTasks()).isLessThan(1 << 20);
      assertThat(application.openSpills()).isBetween(2L, 8L);
      group.value().forEachRemaining(value -> sums.merge(group.key(), value, Long::sum));
    }
    assertThat(sums)
        .isEqualTo(
            LongStream.range(0, values)
                .boxed()
                .collect(toMap(value -> value % 1000 == 0 ? 9 : 7, value -> 2 * value, Long::sum)));
    assertThat(executor.count(Counter.SPILLS) - spillsOfMaps).isGreaterThan(64);
  }

  @Test
  void aJoinGivesEachKeyOfEitherSideOnceWithItsValues() {
    Shuffle<Integer, String> names = Shuffle.of(2, 4, Codecs.INT, Codecs.STRING);
    int keys = 300_000;
    application.writeMaps(
        executor,
        NUMBERS,
        2,
        (out, map) -> IntStream.range(0, keys / 2).forEach(i -> out.write(2 * i, (long) map)));
    application.writeMaps(
        executor,
        names,
        1,
        (out, map) -> IntStream.range(0, keys / 3).forEach(i -> out.write(3 * i, "name " + 3 * i)));
    long spillsOfMaps = executor.count(Counter.SPILLS);
    List<Integer> seen = new ArrayList<>();
    for (int partition = 0; partition < 4; partition++) {
      for (ShuffleReader.Match<Integer, Long, String> match :
          executor
              .blocks()
              .reader(NUMBERS, partition)
              .join(executor.blocks().reader(names, partition))) {
        int key = match.key();
        seen.add(key);
        assertThat(setOf(match.right())).isEqualTo(key % 3 == 0 ? Set.of("name " + key) : Set.of());
        // Values that are left unread must not spill over into the next key.
        if (key % 5 > 0) {
          assertThat(setOf(match.left())).isEqualTo(key % 2 == 0 ? Set.of(0L, 1L) : Set.of());
        }
      }
    }
    assertThat(seen.stream().sorted().toList())
        .isEqualTo(
            IntStream.range(0, keys).filter(key -> key % 2 == 0 || key % 3 == 0).boxed().toList());
    assertThat(executor.count(Counter.SPILLS)).isGreaterThan(spillsOfMaps);
  }

  @Test
  void anyRangeOfPartitionsAndOfMapsCanBeRead() {
    application.writeMaps(
        executor,
        NUMBERS,
        5,
        (out, map) ->
            IntStream.range(0, 4)
                .forEach(partition -> out.write(partition, partition, (long) map)));
    assertThat(reader(NUMBERS).partitions(1, 3).maps(2, 4).records().stream())
        .containsExactlyInAnyOrder(
            new Pair<>(1, 2L), new Pair<>(1, 3L), new Pair<>(2, 2L), new Pair<>(2, 3L));
    assertThat(reader(NUMBERS).maps(5, 5).records().stream()).isEmpty();
    assertThatThrownBy(() -> reader(NUMBERS).maps(4, 6).records())
        .hasMessageContaining("not a range within 5");
    assertThat(executor.count(Counter.SHUFFLE_LOOKUPS))
        .as("locations are pulled once")
        .isEqualTo(1);
  }

  @Test
  void partitionBytesAreExactlyWhatReadersFetch() {
    Shuffle<Integer, Long> wide = NUMBERS.withPartitions(ProtocolLimits.MAX_PARTITIONS);
    List<Integer> used = List.of(0, 511, 512, ProtocolLimits.MAX_PARTITIONS - 1);
    Executor roomy = application.executor(2);
    application.writeMaps(
        roomy,
        wide,
        2 + ProtocolLimits.mapsPerMeasurement(wide.partitions()),
        (out, map) ->
            used.forEach(
                partition ->
                    new Random(map)
                        .longs(1 + partition % 500)
                        .forEach(value -> out.write(partition, map, value))));
    long[] bytes = application.master().blockManager().partitionBytes(wide);
    for (int partition : used) {
      long before = executor.count(Counter.SHUFFLE_BYTES_READ);
      executor.blocks().reader(wide, partition).records().forEachRemaining(record -> {});
      assertThat(bytes[partition])
          .isPositive()
          .isEqualTo(executor.count(Counter.SHUFFLE_BYTES_READ) - before);
    }
    assertThat(LongStream.of(bytes).sum()).isEqualTo(roomy.count(Counter.SHUFFLE_BYTES_WRITTEN));

    application.stopNode(2);
    assertThatThrownBy(() -> application.master().blockManager().partitionBytes(wide))
        .isInstanceOf(DataLostException.class);
  }

  @ParameterizedTest
  @ValueSource(ints = {1024, 1025, 2000, 2001})
  void tenRecordsInManyPartitionsAreTenRecords(int partitions) {
    Shuffle<Integer, Long> sparse = NUMBERS.withPartitions(partitions);
    application.writeMaps(
        executor,
        sparse,
        2,
        (out, map) -> IntStream.range(0, 5).forEach(i -> out.write(5 * map + i, 0L)));
    assertThat(
            IntStream.range(0, partitions)
                .boxed()
                .flatMap(
                    partition -> executor.blocks().reader(sparse, partition).records().stream())
                .map(Pair::key))
        .containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
  }

  private ShuffleReader<Integer, Long> reader(Shuffle<Integer, Long> shuffle) {
    return executor.blocks().reader(shuffle, 0);
  }

  private static <T> Set<T> setOf(Iterator<T> values) {
    Set<T> set = new HashSet<>();
    values.forEachRemaining(value -> assertThat(set.add(value)).isTrue());
    return set;
  }
}
