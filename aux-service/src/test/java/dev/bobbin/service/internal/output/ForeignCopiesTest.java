package dev.bobbin.service.internal.output;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.internal.Stores;
import dev.bobbin.service.internal.WatchedFileSystem;
import dev.bobbin.service.internal.front.spark.SparkIndex;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.foreign.ForeignFile;
import dev.bobbin.service.internal.storage.foreign.ForeignOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The bounds on merged copies. The test takes the place of the merger's thread. */
class ForeignCopiesTest {
  private static final int PARTITIONS = 64;
  private static final int BLOCK_BYTES = 4096;
  private static final int MAPS = 16;
  private static final long MUCH_LATER = Duration.ofHours(1).toNanos();

  private record Foreign(ForeignFile data, ForeignFile index) implements ForeignOutput {}

  @TempDir Path folder;

  private final WatchedFileSystem disks = new WatchedFileSystem();
  private final Merger merger = new Merger(1, () -> 0);
  private Path localDir;
  private NodeStorage storage;
  private Foreign output;
  private ForeignCopies copies;
  private int permits;

  @BeforeEach
  void start() throws IOException {
    merger.close();
    permits = merger.permits.availablePermits();
    localDir = folder.resolve("disk");
    disks.diskSizes.put(localDir, 1L << 30);
    storage = Stores.storage(disks.wrap(localDir), 1 << 20);
    Path appDir = Files.createDirectories(folder.resolve("appcache/application"));
    ByteBuffer index = ByteBuffer.allocate((PARTITIONS + 1) * Long.BYTES);
    for (long partition = 0; partition <= PARTITIONS; partition++) {
      index.putLong(partition * BLOCK_BYTES);
    }
    Path data = Files.write(appDir.resolve("data"), new byte[PARTITIONS * BLOCK_BYTES]);
    output =
        new Foreign(
            new ForeignFile(appDir, data),
            new ForeignFile(appDir, Files.write(appDir.resolve("index"), index.array())));
    copies =
        new ForeignCopies(
            "application", storage, merger, storage.foreignFiles(new SparkIndex()), id -> output);
  }

  @AfterEach
  void nothingIsLeft() {
    copies.destroy();
    assertThat(merger.clients).isEmpty();
    assertThat(merger.permits.availablePermits()).isEqualTo(permits);
    assertThat(stored()).isEmpty();
    storage.close();
  }

  private List<Path> stored() {
    return Stores.storedUnder(localDir);
  }

  private void offer(int shuffle, int maps) throws IOException {
    for (int map = 0; map < maps; map++) {
      copies.offer(new BlockId.ShuffleData(shuffle, map, 0), output);
    }
  }

  private boolean isServed() {
    copies.complete(0);
    return copies.newReader().locate(new BlockId.ShuffleData(0, 3, 0), 5) != null;
  }

  @Test
  void theFirstReadMakesTheLastBatchDue() throws IOException {
    offer(0, MAPS);
    assertThat(copies.mergeOnce(0, bytes -> {})).isFalse();
    assertThat(isServed()).isFalse();
    assertThat(copies.mergeOnce(0, bytes -> {})).isTrue();
    assertThat(isServed()).isTrue();
  }

  @Test
  void aShuffleThatIsTooSmallHoldsNothingOnceItIsRead() throws IOException {
    offer(0, MAPS - 1);
    assertThat(merger.permits.availablePermits()).isEqualTo(permits - (MAPS - 1));
    assertThat(isServed()).isFalse();
    assertThat(merger.permits.availablePermits()).isEqualTo(permits);
  }

  @Test
  void onlySoManyShufflesAreTracked() throws IOException {
    for (int shuffle = 0; shuffle < 4100; shuffle++) {
      offer(shuffle, 1);
    }
    assertThat(merger.permits.availablePermits()).isEqualTo(permits - 4096);
  }

  @Test
  void aCopyThatDoesNotFitTheDiskIsNotMade() throws IOException {
    disks.diskSizes.put(localDir, (long) MAPS * PARTITIONS * BLOCK_BYTES / 2);
    offer(0, MAPS);
    assertThat(copies.mergeOnce(MUCH_LATER, bytes -> {})).isTrue();
    assertThat(isServed()).isFalse();
    assertThat(stored()).isEmpty();
  }

  @Test
  void aCopyLeavesADiskThatFillsUp() throws IOException {
    AtomicLong now = new AtomicLong();
    try (Merger running = new Merger(1, () -> now.addAndGet(MUCH_LATER))) {
      offer(0, MAPS);
      copies.mergeOnce(MUCH_LATER, bytes -> {});
      copies.leaveFullDisks();
      assertThat(isServed()).isTrue();
      running.clients.add(copies);
      disks.diskSizes.put(localDir, 1000L);
      await().until(() -> stored().isEmpty());
      assertThat(isServed()).isFalse();
    }
  }

  @Test
  void aMergeEndsWithItsShuffleAndWithItsApplication() throws IOException {
    offer(0, MAPS);
    assertThat(copies.mergeOnce(MUCH_LATER, bytes -> copies.remove(0))).isTrue();
    assertThat(stored()).isEmpty();
    offer(0, MAPS);
    assertThat(copies.mergeOnce(MUCH_LATER, bytes -> copies.destroy())).isTrue();
    offer(0, MAPS);
    assertThat(isServed()).isFalse();
  }
}
