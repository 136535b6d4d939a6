package dev.bobbin.executor.internal.memory;

import static dev.bobbin.block.StorageLevel.MEMORY_AND_DISK;
import static dev.bobbin.block.StorageLevel.MEMORY_ONLY;
import static dev.bobbin.executor.internal.memory.TestStore.FORMAT;
import static dev.bobbin.executor.internal.memory.TestStore.assertHolds;
import static dev.bobbin.executor.internal.memory.TestStore.records;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.storage.Records;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MemoryStoreTest {
  /** Three blocks of this many records fit, and four do not. */
  private static final int THIRD = 900;

  private static final BlockId A = new BlockId.Partition(1, 0);
  private static final BlockId B = new BlockId.Partition(2, 0);
  private static final BlockId C = new BlockId.Partition(3, 0);
  private static final BlockId D = new BlockId.Partition(4, 0);

  @RegisterExtension final TestStore test = new TestStore(3 << 20, 1);
  private final MemoryStore store = test.store;

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_ONLY_SER"})
  void eitherKindOfEntryReadsAsValuesAndAsBytes(StorageLevel level) {
    assertThat(test.put(A, level, THIRD)).isTrue();
    assertHolds(store.getValues(A, FORMAT).orElseThrow(), A, THIRD);
    assertHolds(FORMAT.read(store.getBytes(A).orElseThrow()), A, THIRD);
    assertThat(store.getValues(B, FORMAT)).isEmpty();
    assertThat(test.budget.use().getStorage()).isCloseTo(THIRD * 1000L, withinPercentage(5));
  }

  @Test
  void valuesAreKeptAndNotCopied() {
    byte[] record = new byte[10];
    store.putIteratorAsValues(A, MEMORY_ONLY, FORMAT, List.of(record).iterator()).records().close();
    assertThat(store.getValues(A, FORMAT).orElseThrow().stream().toList())
        .singleElement()
        .isSameAs(record);
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_ONLY_SER", "OFF_HEAP"})
  void aBlockThatDoesNotFitIsHandedBackWhole(StorageLevel level) {
    assertThat(test.put(A, level, 5 * THIRD)).isFalse();
    assertThat(store.contains(A)).isFalse();
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_ONLY_SER", "OFF_HEAP"})
  void anIteratorThatThrowsLeavesNothingReserved(StorageLevel level) {
    Iterator<byte[]> failing =
        Stream.concat(
                records(A, THIRD),
                Stream.<byte[]>generate(
                    () -> {
                      throw new IllegalStateException("bad row");
                    }))
            .iterator();
    assertThatThrownBy(() -> test.start(A, level, failing)).hasMessage("bad row");
    assertThat(test.budget.use().getStorage()).isZero();
  }

  @Test
  void putBytesMakesItsBufferOnlyIfThereIsRoom() {
    assertThat(
            store.putBytes(
                A,
                MEMORY_ONLY,
                4 << 20,
                () -> {
                  throw new AssertionError("asked for the buffer");
                }))
        .isFalse();
  }

  @Test
  void anInterruptDuringAnEvictionDropsNoBlock() {
    fill(MEMORY_AND_DISK);
    test.beforeSave =
        block -> {
          throw StatusException.interrupted(new InterruptedException());
        };
    assertThatThrownBy(() -> test.put(D, MEMORY_AND_DISK, THIRD)).hasMessage("Interrupted");
    assertThat(Thread.interrupted()).isTrue();
    assertThat(test.evicted).isEmpty();
  }

  @Test
  void theLeastRecentlyUsedBlockIsEvictedToDisk() {
    fill(MEMORY_AND_DISK);
    store.getValues(A, FORMAT).orElseThrow().close();
    assertThat(test.put(D, MEMORY_AND_DISK, THIRD)).isTrue();
    assertThat(test.evicted).containsExactly(B);
    assertHolds(test.fromDisk(B), B, THIRD);
  }

  @Test
  void aVictimWhoseLevelHasNoDiskIsDropped() {
    fill(MEMORY_ONLY);
    test.put(D, MEMORY_AND_DISK, THIRD);
    assertThat(test.evicted).containsExactly(A);
    assertThat(test.disk).isEmpty();
  }

  @Test
  void aBlockThatIsBeingReadIsNotEvicted() {
    test.put(A, MEMORY_ONLY, THIRD);
    try (Records<byte[]> reading = store.getValues(A, FORMAT).orElseThrow()) {
      List.of(B, C, D).forEach(block -> test.put(block, MEMORY_ONLY, THIRD));
      assertThat(test.evicted).containsExactly(B);
    }
  }

  @Test
  void aBlockNeverEvictsAnotherOfItsDataset() {
    List<Boolean> stored =
        IntStream.range(0, 4)
            .mapToObj(
                partition -> test.put(new BlockId.Partition(1, partition), MEMORY_ONLY, THIRD))
            .toList();
    assertThat(stored).containsExactly(true, true, true, false);
    assertThat(test.evicted).isEmpty();
  }

  @Test
  void aVictimCanBeReadByOthersWhileItIsWrittenToDisk() {
    fill(MEMORY_AND_DISK);
    test.beforeSave =
        block ->
            CompletableFuture.runAsync(
                    () -> assertHolds(store.getValues(block, FORMAT).orElseThrow(), block, THIRD))
                .orTimeout(10, SECONDS)
                .join();
    test.put(D, MEMORY_AND_DISK, THIRD);
    assertThat(test.disk).containsOnlyKeys(A);
  }

  @Test
  void aRemovedBlockCountsUntilItsLastReaderIsDone() {
    test.put(A, MEMORY_ONLY, THIRD);
    Records<byte[]> reading = store.getValues(A, FORMAT).orElseThrow();
    store.remove(A::equals);
    assertThat(store.contains(A)).isFalse();
    assertThat(test.budget.use().getStorage()).isPositive();
    assertHolds(reading, A, THIRD);
    assertThat(test.budget.use().getStorage()).isZero();
  }

  private void fill(StorageLevel level) {
    List.of(A, B, C).forEach(block -> assertThat(test.put(block, level, THIRD)).isTrue());
  }
}
