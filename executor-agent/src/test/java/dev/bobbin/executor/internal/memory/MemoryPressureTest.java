package dev.bobbin.executor.internal.memory;

import static dev.bobbin.block.StorageLevel.MEMORY_AND_DISK;
import static dev.bobbin.block.StorageLevel.MEMORY_ONLY;
import static dev.bobbin.block.StorageLevel.OFF_HEAP;
import static dev.bobbin.executor.internal.memory.TestStore.FORMAT;
import static dev.bobbin.executor.internal.memory.TestStore.assertHolds;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.storage.Records;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Blocks and tasks that want more than there is. */
class MemoryPressureTest {
  private static final int THREADS = 4;

  @RegisterExtension final TestStore test = new TestStore(6 << 20, THREADS);
  private final MemoryStore store = test.store;

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_ONLY_SER", "OFF_HEAP"})
  void recordsThatStartTinyAndTurnHugeAreAllDelivered(StorageLevel level) {
    unrollAtOnce(test, level, 48 << 20);
  }

  @Tag("heavy")
  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_ONLY_SER", "OFF_HEAP"})
  void fourIteratorsOf500MegabytesPassThroughAStoreOf64(StorageLevel level) {
    TestStore large = new TestStore(64 << 20, THREADS);
    unrollAtOnce(large, level, 500 << 20);
    large.audit();
  }

  private static void unrollAtOnce(TestStore test, StorageLevel level, int bytes) {
    int tiny = 50_000;
    int huge = bytes / 200;
    inParallel(
        THREADS,
        thread -> {
          Supplier<Iterator<byte[]>> records =
              () ->
                  IntStream.range(0, tiny + 200)
                      .mapToObj(
                          index -> {
                            byte[] record = new byte[index < tiny ? 4 : huge];
                            ByteBuffer.wrap(record).putInt(index * THREADS + thread);
                            return record;
                          })
                      .iterator();
          MemoryStore.PutResult<byte[]> result =
              test.start(new BlockId.Partition(thread, 0), level, records.get());
          assertThat(result.stored()).isFalse();
          assertThat(test.budget.use().getStorage())
              .isLessThanOrEqualTo(test.budget.storageLimit());
          records
              .get()
              .forEachRemaining(
                  expected ->
                      assertThat(Arrays.equals(result.records().next(), expected)).isTrue());
          assertThat(result.records().hasNext()).isFalse();
        });
    assertThat(test.budget.use().getStorage() + test.budget.use().getOffHeap()).isZero();
  }

  @Test
  void aRemovalWaitsForTheEvictionOfItsBlockAndAFailedWriteCostsOnlyThatBlock()
      throws InterruptedException {
    List<BlockId> victims = fill(1, MEMORY_AND_DISK, 3, 1900);
    Thread remover = new Thread(() -> store.remove(victims.get(0)::equals));
    test.beforeSave =
        block -> {
          if (block.equals(victims.get(0))) {
            remover.start();
            await().until(() -> remover.getState() == Thread.State.WAITING);
          } else if (block.equals(victims.get(1))) {
            throw new UncheckedIOException(new IOException("disk full"));
          }
        };
    assertThat(
            store.putBytes(
                new BlockId.Partition(2, 0),
                MEMORY_ONLY,
                5 << 20,
                new ChunkedByteBuffer.Builder()::build))
        .isTrue();
    remover.join();
    assertThat(test.evicted).isEqualTo(victims);
    assertThat(test.disk).containsOnlyKeys(victims.get(0), victims.get(2));
  }

  @Test
  void aRemovalAlsoWaitsForABlockThatIsSavedBeforeItsExecutorLeaves() throws InterruptedException {
    BlockId saved = fill(1, MEMORY_AND_DISK, 1, 10).get(0);
    Thread remover = new Thread(() -> store.remove(saved::equals));
    test.beforeSave =
        block -> {
          remover.start();
          await().until(() -> remover.getState() == Thread.State.WAITING);
        };
    store.saveAll();
    remover.join();
    assertThat(test.disk).containsOnlyKeys(saved);
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_ONLY_SER", "OFF_HEAP"})
  void scanningAQuarterMoreThanFitsHitsMostOfTheTime(StorageLevel level) {
    int blocks = 50;
    int records = (int) (1.25 * test.budget.storageLimit() / blocks / TestStore.RECORD_BYTES);
    for (int pass = 0; pass < 5; pass++) {
      int hits = 0;
      for (int partition = 0; partition < blocks; partition++) {
        BlockId block = new BlockId.Partition(1, partition);
        Optional<Records<byte[]>> cached = store.getValues(block, FORMAT);
        hits += cached.isPresent() ? 1 : 0;
        cached.ifPresentOrElse(
            found -> assertHolds(found, block, records), () -> test.put(block, level, records));
      }
      assertThat(hits * 100 / blocks).isBetween(pass == 0 ? 0 : 70, 80);
    }
  }

  @Test
  void tasksEvictTheCacheDownToItsFloorAndALateOneStillGetsItsShare() {
    fill(1, MEMORY_ONLY, 100, 60);
    List<Reservation> tasks = Stream.generate(store::reserveForTask).limit(THREADS).toList();
    for (Reservation task : tasks) {
      while (task.tryGrow(16 << 10)) {}
    }
    assertThat(test.evicted).isNotEmpty();
    assertThat(test.budget.use().getStorage()).isGreaterThan(test.budget.total() / 3 - 70_000);
    assertThat(test.budget.use().getStorage() + test.budget.use().getTasks())
        .isLessThanOrEqualTo(test.budget.total());
    assertThat(tasks.get(THREADS - 1).bytes()).isGreaterThan(test.budget.total() / (4 * THREADS));
    tasks.forEach(Reservation::close);
  }

  @Test
  void aTaskThatWouldOverdrawTheHeadroomIsRefusedAndKeepsNothingOfIt() {
    try (Reservation task = store.reserveForTask()) {
      task.grow(test.budget.total() + 1);
      assertThatThrownBy(() -> task.grow(64 << 20)).hasMessageContaining("raise --executor-memory");
      assertThat(test.budget.use().getTasks()).isEqualTo(test.budget.total() + 1);
    }
  }

  @Test
  void blocksOnTheHeapAndOffItEvictOnlyTheirOwnKind() {
    List<BlockId> onHeap = fill(1, MEMORY_AND_DISK, 3, 1900);
    long heap = test.budget.use().getStorage();
    List<BlockId> offHeap = fill(2, OFF_HEAP, 3, 1900);
    assertThat(test.budget.use().getStorage()).isEqualTo(heap);
    fill(3, OFF_HEAP, 1, 1900);
    fill(4, MEMORY_ONLY, 1, 1900);
    assertThat(test.evicted).containsExactly(offHeap.get(0), onHeap.get(0));
    assertHolds(test.fromDisk(offHeap.get(0)), offHeap.get(0), 1900);
  }

  @Test
  void thePagesOfARemovedBlockAreNotReusedUnderItsReader() {
    BlockId block = fill(1, OFF_HEAP, 1, 2500).get(0);
    Records<byte[]> reading = store.getValues(block, FORMAT).orElseThrow();
    store.remove(block::equals);
    fill(2, OFF_HEAP, 1, 2500);
    assertHolds(reading, block, 2500);
  }

  private List<BlockId> fill(int dataset, StorageLevel level, int blocks, int records) {
    List<BlockId> ids =
        IntStream.range(0, blocks)
            .<BlockId>mapToObj(partition -> new BlockId.Partition(dataset, partition))
            .toList();
    ids.forEach(block -> assertThat(test.put(block, level, records)).isTrue());
    return ids;
  }
}
