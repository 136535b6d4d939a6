package dev.bobbin.executor.internal.memory;

import static dev.bobbin.executor.internal.memory.TestStore.FORMAT;
import static dev.bobbin.executor.internal.memory.TestStore.assertHolds;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.storage.Records;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random puts, gets, removals and failures, against a list of the blocks in the order of their last
 * use.
 */
class MemoryStoreModelTest {
  private static final List<StorageLevel> LEVELS =
      Arrays.stream(StorageLevel.values()).filter(StorageLevel::usesMemory).toList();

  private record Reader(BlockId.Partition block, Records<byte[]> records) {}

  private final TestStore test = new TestStore(600_000, 4);
  private final Map<BlockId.Partition, StorageLevel> model = new LinkedHashMap<>(16, 0.75f, true);
  private final List<Reader> readers = new ArrayList<>();

  static LongStream seeds() {
    return LongStream.range(0, 25);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void theStoreAgreesWithTheModelAfterEveryStep(long seed) {
    Random random = new Random(seed);
    for (int step = 0; step < 200; step++) {
      BlockId.Partition block = anyBlock(random);
      boolean diskWorks = random.nextInt(5) > 0;
      test.beforeSave = victim -> failUnless(diskWorks);
      switch (random.nextInt(10)) {
        case 0, 1, 2, 3 ->
            put(
                block,
                LEVELS.get(random.nextInt(LEVELS.size())),
                random.nextInt(6) == 0,
                diskWorks);
        case 4, 5 -> open(block);
        case 6, 7 -> finishAReader(random);
        case 8 -> {
          test.store.remove(block::equals);
          model.remove(block);
          // Its readers no longer protect a block that is put under the same name.
          while (!readers.isEmpty()) {
            finishAReader(random);
          }
        }
        default -> {
          try (Reservation task = test.store.reserveForTask()) {
            task.tryGrow(random.nextInt(200_000));
          }
          checkEvictions(
              other -> !model.containsKey(other) || !levelOf(other).usesOffHeap(), diskWorks);
        }
      }
      assertThat(test.reported.keySet()).isEqualTo(model.keySet());
      assertThat(test.store.pins()).isEqualTo(readers.size());
    }
    readers.forEach(reader -> reader.records().close());
    test.audit();
  }

  @Test
  void manyThreadsGetWholeBlocksOrNoneAndLeakNoMemory() {
    test.beforeSave = victim -> failUnless(victim.name().hashCode() % 3 != 0);
    AtomicInteger hits = new AtomicInteger();
    inParallel(
        8,
        thread -> {
          Random random = new Random(thread);
          for (int step = 0; step < 400; step++) {
            BlockId.Partition block = anyBlock(random);
            switch (random.nextInt(8)) {
              case 0, 1, 2 ->
                  test.put(block, LEVELS.get(random.nextInt(LEVELS.size())), sizeOf(block));
              case 3 ->
                  test.store
                      .getValues(block, FORMAT)
                      .ifPresent(
                          records -> {
                            assertHolds(records, block, sizeOf(block));
                            hits.incrementAndGet();
                          });
              case 4 ->
                  test.store
                      .getBytes(block)
                      .ifPresent(frames -> assertHolds(FORMAT.read(frames), block, sizeOf(block)));
              case 5 -> test.store.remove(block::equals);
              case 6 ->
                  assertThatThrownBy(
                          () ->
                              test.start(
                                      block,
                                      LEVELS.get(random.nextInt(LEVELS.size())),
                                      failing(block))
                                  .records()
                                  .forEachRemaining(record -> {}))
                      .hasMessage("failed");
              default -> {
                try (Reservation task = test.store.reserveForTask()) {
                  task.tryGrow(random.nextInt(150_000));
                }
              }
            }
          }
        });
    assertThat(hits).hasPositiveValue();
    assertThat(test.disk)
        .isNotEmpty()
        .allSatisfy(
            (block, frames) ->
                assertHolds(test.fromDisk(block), block, sizeOf((BlockId.Partition) block)));
    test.audit();
  }

  private void put(BlockId.Partition block, StorageLevel level, boolean fails, boolean diskWorks) {
    boolean stored = false;
    if (fails) {
      Throwable failure =
          catchThrowable(
              () ->
                  test.start(block, level, failing(block))
                      .records()
                      .forEachRemaining(record -> {}));
      assertThat(failure).hasMessage("failed");
    } else {
      stored = test.put(block, level, sizeOf(block));
    }
    checkEvictions(
        other ->
            other.dataset() != block.dataset()
                && levelOf(other).usesOffHeap() == level.usesOffHeap(),
        diskWorks);
    if (stored) {
      model.putIfAbsent(block, level);
    }
  }

  /**
   * The victims must be the least recently used of those that may go, and be on disk if their level
   * says so.
   */
  private void checkEvictions(Predicate<BlockId.Partition> evictable, boolean diskWorks) {
    List<BlockId.Partition> expected =
        model.keySet().stream()
            .filter(evictable)
            .filter(block -> readers.stream().noneMatch(reader -> reader.block().equals(block)))
            .limit(test.evicted.size())
            .toList();
    assertThat(test.evicted).isEqualTo(expected);
    for (BlockId.Partition victim : expected) {
      assertThat(test.disk.containsKey(victim))
          .isEqualTo(model.remove(victim).usesDisk() && diskWorks);
    }
    test.disk
        .keySet()
        .forEach(
            block -> assertHolds(test.fromDisk(block), block, sizeOf((BlockId.Partition) block)));
    test.evicted.clear();
    test.disk.clear();
  }

  private void open(BlockId.Partition block) {
    Optional<Records<byte[]>> records = test.store.getValues(block, FORMAT);
    assertThat(records.isPresent()).isEqualTo(model.get(block) != null);
    records.ifPresent(found -> readers.add(new Reader(block, found)));
  }

  private void finishAReader(Random random) {
    if (!readers.isEmpty()) {
      Reader reader = readers.remove(random.nextInt(readers.size()));
      if (random.nextBoolean()) {
        assertHolds(reader.records(), reader.block(), sizeOf(reader.block()));
      } else {
        reader.records().close();
      }
    }
  }

  /** Looks a level up without counting as a use. */
  private StorageLevel levelOf(BlockId.Partition block) {
    return Map.copyOf(model).get(block);
  }

  private static BlockId.Partition anyBlock(Random random) {
    return new BlockId.Partition(random.nextInt(4), random.nextInt(5));
  }

  private static int sizeOf(BlockId.Partition block) {
    return List.of(0, 40, 90, 160, 650).get(block.partition());
  }

  private static Iterator<byte[]> failing(BlockId.Partition block) {
    Iterator<byte[]> records = TestStore.records(block, Math.min(50, sizeOf(block))).iterator();
    return LazyRecords.of(
        () -> {
          failUnless(records.hasNext());
          return records.next();
        },
        () -> {});
  }

  private static void failUnless(boolean condition) {
    if (!condition) {
      throw new IllegalStateException("failed");
    }
  }
}
