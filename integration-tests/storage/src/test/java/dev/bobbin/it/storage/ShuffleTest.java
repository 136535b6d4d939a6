package dev.bobbin.it.storage;

import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Shuffle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Phaser;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShuffleTest {
  private static final long TINY_BUDGET = 1 << 20;
  private static final Shuffle<String, Long> SHUFFLE = Shuffle.of(5, 3, Codecs.STRING, Codecs.LONG);
  private static final Comparator<Pair<String, Long>> ORDER =
      Comparator.<Pair<String, Long>, String>comparing(Pair::key).thenComparing(Pair::value);

  @RegisterExtension final LocalApplication application = new LocalApplication();

  @ParameterizedTest
  @ValueSource(longs = {TINY_BUDGET, LocalApplication.DEFAULT_BUDGET})
  void everyRecordReachesOneReducerInKeyOrder(long budget) {
    List<Executor> executors =
        List.of(application.executor(1, budget), application.executor(2, budget));
    List<Pair<String, Long>> written = writeMaps(SHUFFLE, executors, 4, 40_000);
    Executor reducer = application.executor(1, budget);
    List<Pair<String, Long>> read = new ArrayList<>();
    Set<String> earlierKeys = new HashSet<>();
    for (int partition = 0; partition < SHUFFLE.partitions(); partition++) {
      List<Pair<String, Long>> records =
          reducer.blocks().reader(SHUFFLE, partition).sorted().stream().toList();
      assertThat(records)
          .isSortedAccordingTo(comparing(Pair::key))
          .hasSizeGreaterThan(written.size() / 4)
          .noneMatch(record -> earlierKeys.contains(record.key()));
      records.forEach(record -> earlierKeys.add(record.key()));
      read.addAll(records);
    }
    assertThat(read.stream().sorted(ORDER).toList())
        .isEqualTo(written.stream().sorted(ORDER).toList());
    assertThat(List.of(reducer, executors.get(0)))
        .allMatch(executor -> (executor.count(Counter.SPILLS) > 0) == (budget == TINY_BUDGET));
    assertThat(reducer.count(Counter.SHUFFLE_FETCHES))
        .as("one request per reducer and node")
        .isEqualTo(3 * 2);
    assertThat(reducer.count(Counter.SHUFFLE_BYTES_REMOTE))
        .isEqualTo(executors.get(1).count(Counter.SHUFFLE_BYTES_WRITTEN));
  }

  @ParameterizedTest
  @ValueSource(longs = {TINY_BUDGET, LocalApplication.DEFAULT_BUDGET})
  void aCombinerGivesOneValuePerKey(long budget) {
    Shuffle<String, Long> summed = SHUFFLE.combine(Long::sum);
    Executor executor = application.executor(1, budget);
    Map<String, Long> expected =
        writeMaps(summed, List.of(executor), 3, 60_000).stream()
            .collect(toMap(Pair::key, Pair::value, Long::sum));
    assertThat(
            executor.blocks().reader(summed, 0).partitions(0, 3).records().stream()
                .collect(toMap(Pair::key, Pair::value)))
        .isEqualTo(expected);
  }

  @Test
  void aReaderThatLacksTheWritersCombinerOrPartitionsIsRefusedAndCostsNoMap() {
    Shuffle<String, Long> summed = SHUFFLE.combine(Long::sum);
    application.writeMaps(application.executor(1), summed, 2, (out, map) -> out.write(0, "a", 3L));
    BlockManager reducer = application.executor(2).blocks();

    assertThatThrownBy(() -> reducer.reader(SHUFFLE, 0).records().next())
        .hasMessageContaining("Shuffle 5 was written with a combiner");
    for (int partitions : List.of(2, 4)) {
      assertThatThrownBy(
              () -> reducer.reader(summed.withPartitions(partitions), 0).records().next())
          .hasMessageContaining("3 partitions, but is read with " + partitions);
    }
    assertThat(reducer.reader(summed, 0).records().stream()).containsExactly(new Pair<>("a", 6L));
  }

  @Test
  void aReaderMayCombineWhatWasWrittenWithoutACombiner() {
    Executor executor = application.executor(1);
    application.writeMaps(executor, SHUFFLE, 2, (out, map) -> out.write(0, "a", 3L));
    assertThat(executor.blocks().reader(SHUFFLE.combine(Long::sum), 0).records().stream())
        .containsExactly(new Pair<>("a", 6L));
  }

  @Test
  void combiningHappensBeforeTheBytesAreWritten() {
    Executor executor = application.executor(1);
    application.master().state().registerShuffle(SHUFFLE.id(), 1);
    assertThat(
            write(
                executor,
                SHUFFLE.combine(Long::sum),
                0,
                0,
                Collections.nCopies(100_000, new Pair<>("same", 1L))))
        .isTrue();
    assertThat(executor.count(Counter.SHUFFLE_BYTES_WRITTEN)).isLessThan(50);
  }

  @Test
  void theFirstAttemptToCommitWinsAndTheOtherIsDeleted() {
    application.master().state().registerShuffle(SHUFFLE.id(), 1);
    Executor executor = application.executor(1);
    assertThat(write(executor, SHUFFLE, 0, 1, List.of(new Pair<>("first", 1L)))).isTrue();
    assertThat(write(executor, SHUFFLE, 0, 0, List.of(new Pair<>("second", 2L)))).isFalse();
    assertThat(readAll(executor)).containsExactly(new Pair<>("first", 1L));
    assertThat(application.fileNames())
        .containsExactlyInAnyOrder("shuffle_5_0_1.data", "shuffle_5_0_1.index");
  }

  @Test
  void ofTwoAttemptsThatRaceEveryReaderSeesTheSameWholeOne() throws Exception {
    int maps = 20;
    application.master().state().registerShuffle(SHUFFLE.id(), maps);
    List<Executor> executors = List.of(application.executor(1), application.executor(1));
    List<Pair<String, Long>> won = Collections.synchronizedList(new ArrayList<>());
    Phaser together = new Phaser(2);
    inParallel(
        2,
        attempt -> {
          for (int map = 0; map < maps; map++) {
            List<Pair<String, Long>> records = records(2 * map + attempt, 100);
            try (MapOutputWriter<String, Long> writer =
                executors.get(attempt).blocks().writer(SHUFFLE, map, attempt)) {
              records.forEach(record -> writer.write(record.key(), record.value()));
              together.arriveAndAwaitAdvance();
              won.addAll(writer.commit() ? records : List.of());
            }
          }
        });
    assertThat(won).hasSize(maps * 100);
    for (Executor reader : executors) {
      assertThat(readAll(reader).stream().sorted(ORDER).toList())
          .isEqualTo(won.stream().sorted(ORDER).toList());
    }
    assertThat(application.fileNames()).hasSize(2 * maps);
  }

  @Test
  void aWriterThatIsClosedWithoutACommitLeavesNothing() {
    application.master().state().registerShuffle(SHUFFLE.id(), 1);
    Executor executor = application.executor(1, TINY_BUDGET);
    try (MapOutputWriter<String, Long> writer = executor.blocks().writer(SHUFFLE, 0, 0)) {
      records(0, 100_000).forEach(record -> writer.write(record.key(), record.value()));
      assertThat(application.fileNames()).isNotEmpty();
    }
    assertThat(application.fileNames()).isEmpty();
    assertThatThrownBy(() -> readAll(executor))
        .isInstanceOf(DataLostException.class)
        .hasMessageContaining("lacks the output of 1 of its 1 maps");
  }

  @Test
  void aDamagedMapIsNamedAndWithdrawnAlone() throws IOException {
    Executor executor = application.executor(1);
    List<Pair<String, Long>> written = writeMaps(SHUFFLE, List.of(executor), 3, 100);
    flipByte(application.fileOf(new BlockId.ShuffleData(5, 1, 0)), 100);
    assertThatThrownBy(() -> readAll(executor))
        .isInstanceOf(DataLostException.class)
        .hasMessageContaining("shuffle_5_1_0.data");
    assertThat(application.master().state().missingMaps(5).stream()).containsExactly(1);
    write(executor, SHUFFLE, 1, 1, records(1, 100));
    assertThat(readAll(executor)).containsExactlyInAnyOrderElementsOf(written);
  }

  @Test
  void aNodeThatIsGoneCostsAllItsMapsAtOnce() {
    Executor survivor = application.executor(1);
    writeMaps(SHUFFLE, List.of(survivor, application.executor(2)), 4, 100);
    application.stopNode(2);
    assertThatThrownBy(() -> readAll(survivor)).isInstanceOf(DataLostException.class);
    assertThat(application.master().state().missingMaps(5).stream()).containsExactly(1, 3);
  }

  @Test
  void theNodeMergesSmallBlocksWhileTheyAreReadAndDamageIsStillOneMaps() throws IOException {
    Shuffle<String, Long> wide = SHUFFLE.withPartitions(10);
    Executor executor = application.executor(1);
    List<Pair<String, Long>> written =
        writeMaps(wide, List.of(executor), 300, 50).stream().sorted(ORDER).toList();
    Supplier<List<Pair<String, Long>>> read =
        () ->
            Stream.of(
                    executor.blocks().reader(wide, 0),
                    executor.blocks().reader(wide, 0).partitions(1, 10))
                .flatMap(reader -> reader.records().stream())
                .sorted(ORDER)
                .toList();
    await()
        .pollInterval(Duration.ofMillis(10))
        .atMost(Duration.ofMinutes(1))
        .until(
            () -> {
              assertThat(read.get()).isEqualTo(written);
              return application.fileNames().size() == 4;
            });
    assertThat(read.get()).isEqualTo(written);

    Path merged = application.fileOf(new BlockId.ShuffleData(5, 1, 10));
    // Every frame holds this text, and no table does.
    flipByte(merged, Files.readString(merged, ISO_8859_1).lastIndexOf("key "));
    assertThatThrownBy(read::get).isInstanceOf(DataLostException.class);
    assertThat(application.master().state().missingMaps(5).stream()).containsExactly(299);
    write(executor, wide, 299, 1, records(299, 50));
    assertThat(read.get()).isEqualTo(written);
    application.master().remove(BlockGroup.shuffle(5));
    application.assertHoldsNothing();
  }

  private static List<Pair<String, Long>> records(int map, int count) {
    Random random = new Random(map);
    return Stream.generate(() -> new Pair<>("key " + random.nextInt(50_000), random.nextLong(1000)))
        .limit(count)
        .toList();
  }

  private List<Pair<String, Long>> writeMaps(
      Shuffle<String, Long> shuffle, List<Executor> executors, int maps, int recordsPerMap) {
    application.master().state().registerShuffle(shuffle.id(), maps);
    List<Pair<String, Long>> all = new ArrayList<>();
    for (int map = 0; map < maps; map++) {
      List<Pair<String, Long>> records = records(map, recordsPerMap);
      write(executors.get(map % executors.size()), shuffle, map, 0, records);
      all.addAll(records);
    }
    return all;
  }

  private static boolean write(
      Executor executor,
      Shuffle<String, Long> shuffle,
      int map,
      int attempt,
      List<Pair<String, Long>> records) {
    try (MapOutputWriter<String, Long> writer = executor.blocks().writer(shuffle, map, attempt)) {
      records.forEach(record -> writer.write(record.key(), record.value()));
      return writer.commit();
    }
  }

  private static List<Pair<String, Long>> readAll(Executor executor) {
    return executor
        .blocks()
        .reader(SHUFFLE, 0)
        .partitions(0, SHUFFLE.partitions())
        .records()
        .stream()
        .toList();
  }
}
