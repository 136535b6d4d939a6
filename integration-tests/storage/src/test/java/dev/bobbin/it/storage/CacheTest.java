package dev.bobbin.it.storage;

import static dev.bobbin.block.StorageLevel.DISK_ONLY;
import static dev.bobbin.block.StorageLevel.MEMORY_AND_DISK;
import static dev.bobbin.block.StorageLevel.MEMORY_ONLY;
import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.StorageStatus;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CacheTest {
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final List<String> ROWS =
      new Random(1).longs(20_000).mapToObj(Long::toString).toList();

  @RegisterExtension final LocalApplication application = new LocalApplication();
  private final AtomicInteger computations = new AtomicInteger();

  @ParameterizedTest
  @EnumSource
  void aBlockIsComputedOnceAndThenReadFromAnywhere(StorageLevel level) {
    Executor owner = application.executor(1);
    for (Executor reader :
        List.of(owner, owner, application.executor(1), application.executor(2))) {
      assertThat(getOrCompute(reader, level)).isEqualTo(ROWS);
    }
    assertThat(computations).hasValue(1);
    assertThat(List.of(owner.count(Counter.CACHE_MISSES), owner.count(Counter.CACHE_HITS)))
        .containsExactly(1L, 1L);
  }

  @ParameterizedTest
  @EnumSource
  void aBlockLargerThanMemoryGoesToDiskOrIsHandedBackWhole(StorageLevel level) {
    Executor small = application.executor(1, 256 << 10);
    Optional<List<String>> handedBack =
        small
            .blocks()
            .putValues(BLOCK, level, Codecs.STRING, ROWS.iterator())
            .map(records -> records.stream().toList());
    assertThat(handedBack).isEqualTo(level.usesDisk() ? Optional.empty() : Optional.of(ROWS));
    assertThat(get(small)).isEqualTo(level.usesDisk() ? Optional.of(ROWS) : Optional.empty());
  }

  @ParameterizedTest
  @EnumSource
  void bytesComeBackFromAnotherNode(StorageLevel level) throws IOException {
    byte[] bytes = randomBytes(1_000_000, 1);
    assertThat(
            application
                .executor(1)
                .blocks()
                .putBytes(BLOCK, level, new ByteArrayInputStream(bytes)))
        .isTrue();
    try (InputStream in = application.executor(2).blocks().getBytes(BLOCK).orElseThrow()) {
      assertThat(in.readAllBytes()).isEqualTo(bytes);
    }
  }

  @Test
  void recordsMayShareAnObjectOnlyOnceItHasStoppedChanging() {
    BlockManager blocks = application.executor(1).blocks();
    Codec<List<Integer>> codec = Codecs.list(Codecs.INT);
    List<Integer> shared = new ArrayList<>();
    Iterator<List<Integer>> growing =
        IntStream.range(0, 3)
            .mapToObj(
                number -> {
                  shared.add(number);
                  return shared;
                })
            .iterator();
    assertThatThrownBy(() -> blocks.putValues(BLOCK, MEMORY_ONLY, codec, growing))
        .hasMessageContaining("finish what records share");

    List<List<Integer>> finished = Collections.nCopies(3, shared);
    assertThat(blocks.getOrCompute(BLOCK, MEMORY_ONLY, codec, finished::iterator).stream())
        .containsExactly(List.of(0, 1), List.of(0, 1), List.of(0, 1));
  }

  @Test
  void aLoopGoesOnBelowAHeaderButNotAfterTheEnd() {
    assertThat(belowHeader("#", "a", "b").stream()).containsExactly("b");
    Records<String> usedUp = belowHeader("#", "#");
    assertThatThrownBy(usedUp::iterator).hasMessageContaining("check hasNext() first");
    assertThat(usedUp.hasNext()).isFalse();

    Records<String> onlyHeader = LazyRecords.from(List.of("names").iterator(), () -> {});
    onlyHeader.next();
    assertThat(onlyHeader.stream()).isEmpty();
  }

  /** Passes over comments, and the line after them. */
  private static Records<String> belowHeader(String... lines) {
    Records<String> records = LazyRecords.from(List.of(lines).iterator(), () -> {});
    for (String line : records) {
      if (!line.equals("#")) {
        break;
      }
    }
    return records;
  }

  @Test
  void anEvictedBlockIsFoundOnItsNode() {
    Executor owner = application.executor(1, 3 << 20);
    getOrCompute(owner, MEMORY_AND_DISK);
    owner
        .blocks()
        .putValues(new BlockId.Partition(2, 0), MEMORY_AND_DISK, Codecs.STRING, ROWS.iterator());
    assertThat(owner.count(Counter.EVICTIONS)).isEqualTo(1);
    assertThat(application.fileNames(1)).containsExactly(BLOCK.name());
    assertThat(get(application.executor(2))).contains(ROWS);
  }

  @Test
  void aDamagedBlockIsNeverReturnedAndIsComputedAgain() throws IOException {
    Executor executor = application.executor(1);
    executor.blocks().putValues(BLOCK, DISK_ONLY, Codecs.STRING, ROWS.iterator());
    flipByte(application.fileOf(BLOCK), Files.size(application.fileOf(BLOCK)) - 5);
    assertThatThrownBy(() -> get(executor))
        .isInstanceOf(DataLostException.class)
        .hasMessageContaining("checksum");
    assertThat(getOrCompute(executor, DISK_ONLY)).isEqualTo(ROWS);
    assertThat(computations).hasValue(1);
  }

  @Test
  void theStatusShowsWhatIsHeldUntilTheDatasetIsRemoved() {
    Executor first = application.executor(1);
    getOrCompute(first, MEMORY_ONLY);
    application
        .executor(2)
        .blocks()
        .putValues(new BlockId.Partition(1, 1), DISK_ONLY, Codecs.STRING, ROWS.iterator());
    StorageStatus held = first.blocks().status();
    assertThat(held.memory())
        .containsEntry(
            first.id().container(),
            new StorageStatus.Holdings(1, first.storage().memory().budget().use().getStorage()));
    assertThat(held.disk().values())
        .extracting(StorageStatus.Holdings::blocks)
        .containsExactlyInAnyOrder(0L, 0L, 1L);

    application.master().remove(BlockGroup.dataset(1));
    application.assertHoldsNothing();
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "DISK_ONLY", "OFF_HEAP_2"})
  void manyThreadsOfManyExecutorsComputeABlockOnce(StorageLevel level) {
    List<Executor> executors = IntStream.of(1, 1, 2, 3).mapToObj(application::executor).toList();
    inParallel(
        16, thread -> assertThat(getOrCompute(executors.get(thread % 4), level)).isEqualTo(ROWS));
    assertThat(computations).hasValue(1);
  }

  @Test
  void aBlockIsComputedOnceAfterAnEvictionThatWasNotYetReported() {
    List<Executor> executors = IntStream.of(1, 1, 2, 3).mapToObj(application::executor).toList();
    Executor owner = application.executor(1);
    getOrCompute(owner, MEMORY_ONLY);
    owner.storage().memory().remove(BLOCK::equals);
    inParallel(
        4, thread -> assertThat(getOrCompute(executors.get(thread), MEMORY_ONLY)).isEqualTo(ROWS));
    assertThat(computations).hasValue(2);
  }

  @Test
  void peersTakeTurnsAtABlockOfLargeObjects() {
    Executor owner = application.executor(1, 16 << 20);
    List<byte[]> large = List.of(randomBytes(1_500_000, 1), randomBytes(1_500_000, 2));
    owner.blocks().putValues(BLOCK, MEMORY_ONLY, Codecs.BYTES, large.iterator());
    Executor reader = application.executor(2);
    inParallel(
        6,
        thread -> {
          Records<byte[]> records = reader.blocks().getValues(BLOCK, Codecs.BYTES).orElseThrow();
          assertThat(owner.storage().memory().budget().use().getTasks()).isLessThan(5 << 20);
          assertThat(records.stream().toList()).containsExactlyElementsOf(large);
        });
  }

  @Test
  void aComputationThatFailsLeavesTheBlockToTheNextWhoAsks() {
    assertThatThrownBy(
            () ->
                application
                    .executor(1)
                    .blocks()
                    .getOrCompute(
                        BLOCK,
                        MEMORY_ONLY,
                        Codecs.STRING,
                        () -> {
                          throw new IllegalStateException("bad input");
                        }))
        .hasMessage("bad input");
    assertThat(getOrCompute(application.executor(2), MEMORY_ONLY)).isEqualTo(ROWS);
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "OFF_HEAP"})
  void whatAReleasedExecutorHeldIsReadIfItsLevelHasDiskAndCanThenBeRemoved(StorageLevel level) {
    Executor released = application.executor(1);
    Shuffle<String, String> shuffle = Shuffle.of(2, 1, Codecs.STRING, Codecs.STRING);
    getOrCompute(released, level);
    application.writeMaps(released, shuffle, 1, (out, map) -> out.write("key", "value"));
    released.blocks().close();

    Executor later = application.executor(2);
    assertThat(get(later)).isEqualTo(Optional.of(ROWS).filter(rows -> level.usesDisk()));
    assertThat(later.blocks().reader(shuffle, 0).records().stream())
        .containsExactly(new Pair<>("key", "value"));
    application.master().remove(BlockGroup.dataset(1));
    application.master().remove(BlockGroup.shuffle(2));
    application.assertHoldsNothing();
  }

  private List<String> getOrCompute(Executor executor, StorageLevel level) {
    return executor
        .blocks()
        .getOrCompute(
            BLOCK,
            level,
            Codecs.STRING,
            () -> {
              computations.incrementAndGet();
              return ROWS.iterator();
            })
        .stream()
        .toList();
  }

  private static Optional<List<String>> get(Executor executor) {
    return executor
        .blocks()
        .getValues(BLOCK, Codecs.STRING)
        .map(records -> records.stream().toList());
  }
}
