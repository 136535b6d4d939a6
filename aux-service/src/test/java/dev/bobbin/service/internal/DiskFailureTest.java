package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.bytesUnder;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static dev.bobbin.protocol.testing.Fixtures.openFilesUnder;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static dev.bobbin.service.internal.Stores.namesStoredUnder;
import static dev.bobbin.service.internal.Stores.storedUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class DiskFailureTest {
  private static final int MEGABYTE = 1 << 20;

  @RegisterExtension final TestNode node = new TestNode();

  private int blocks;

  @Test
  void aDirectoryThatIsUnusableAtTheStartAndOneThatVanishesCostOnlyTheirBlocksAndAreUsedAgain()
      throws IOException {
    node.stop();
    FileUtil.fullyDelete(disk(0).toFile());
    Files.createFile(disk(0));
    node.start(Map.of());
    putMore(30);
    Set<String> lost = Set.copyOf(namesStoredUnder(disk(1)));
    assertThat(lost).hasSizeBetween(1, 29);

    Path away = Files.move(disk(1), node.folder().resolve("unmounted"));
    putMore(30);
    await().untilAsserted(() -> assertThat(unreadable()).isEqualTo(lost));

    Files.delete(disk(0));
    Files.createDirectory(disk(0));
    Files.move(away, disk(1));
    awaitUsed(disk(0));
    awaitUsed(disk(1));
    assertThat(unreadable()).as("what was written off does not come back").isEqualTo(lost);
  }

  @Test
  void aDirectoryThatTurnsReadOnlyIsStillReadAndIsUsedAgainWhenItIsHealthy() throws IOException {
    putMore(30);
    List<String> before = namesStoredUnder(disk(0));
    failOn(disk(0), EnumSet.range(Operation.CREATE, Operation.DELETE), "Read-only file system");

    putMore(30);

    assertThat(namesStoredUnder(disk(0))).isNotEmpty().isEqualTo(before);
    assertThat(unreadable()).isEmpty();
    node.disks.hook = (operation, path) -> {};
    awaitUsed(disk(0));
  }

  @Test
  void aBlockThatADiskWouldNotDeleteNeverComesBack() throws IOException {
    BlockId block = new BlockId.Partition(9, 0);
    node.caller().put(block, new byte[] {1});
    assertThat(node.caller().get(block)).containsExactly(1);
    Path readOnly = diskOf(node.fileOf(block));
    failOn(readOnly, EnumSet.range(Operation.CREATE, Operation.DELETE), "Read-only file system");

    node.caller().remove(RemoveBlocks.newBuilder().addBlocks(block.name()));
    node.caller().put(block, new byte[] {2});
    node.stop();
    node.disks.hook = (operation, path) -> {};
    node.start(Map.of());
    awaitUsed(readOnly);
    assertThat(node.caller().get(block)).containsExactly(2);
  }

  @Test
  void aMomentWithoutDescriptorsFailsOneRequestAndLosesNothing() throws IOException {
    putMore(30);
    node.container(2, 1).put(new BlockId.Partition(0, 0), new byte[1]);
    node.container(3, 1).put(new BlockId.Partition(0, 0), new byte[1]);
    CountDownLatch triedToDelete = new CountDownLatch(1);
    node.disks.hook =
        (operation, path) -> {
          if (operation == Operation.LIST) {
            if (path.toString().contains(Ids.application(3).toString())) {
              triedToDelete.countDown();
            }
            throw new FileSystemException(path.toString(), null, "Too many open files");
          }
        };
    assertFailsWith(
        Status.IO_ERROR,
        () ->
            node.container(2, 1)
                .remove(RemoveBlocks.newBuilder().addGroups(BlockGroup.dataset(0).toWire())));
    node.server().applicationStopped(Ids.application(3).toString());
    await().until(() -> triedToDelete.getCount() == 0);
    node.disks.hook = (operation, path) -> {};

    await().untilAsserted(() -> assertThat(node.files()).hasSize(31));
    assertThat(unreadable()).isEmpty();
  }

  @Test
  void aPutInPartsMovesOffADiskThatFailsUnderIt() throws IOException {
    BlockId block = new BlockId.Partition(0, 0);
    BlockId upload = new BlockId.TempLocal(UUID.randomUUID());
    byte[] bytes = randomBytes(MEGABYTE, 1);
    node.caller().putPart(block, upload, bytes, 0, 600_000);
    failOn(diskOf(node.fileOf(upload)), Set.of(Operation.WRITE), "No space left on device");

    assertFailsWith(
            Status.IO_ERROR, () -> node.caller().putPart(block, upload, bytes, 600_000, MEGABYTE))
        .hasMessageContaining("No space left");
    assertFailsWith(Status.NOT_FOUND, () -> node.caller().get(block));
    node.caller().putPart(block, upload, bytes, 600_000, MEGABYTE);

    assertThat(node.caller().get(block)).isEqualTo(bytes);
    assertThat(node.fileNames()).containsExactly(block.name());
  }

  @Test
  void eightWritersAtOnceStayWithinTheQuota() throws IOException {
    node.restart(Map.of("bobbin.service.application-quota", "100m"));
    node.caller().put(new BlockId.Partition(1, 0), new byte[] {7});
    AtomicLong peak = trackPeak(node.folder());

    Set<Integer> stored =
        offerAtOnce(
            50 * MEGABYTE,
            Status.QUOTA_EXCEEDED,
            "quota of 104,857,600 bytes",
            "bobbin.service.application-quota");

    assertThat(peak.get()).isBetween(50L * MEGABYTE, 100L * MEGABYTE);
    assertThat(stored).hasSizeLessThan(2);
    assertThat(node.caller().get(new BlockId.Partition(1, 0))).containsExactly(7);
    node.container(2, 1).put(new BlockId.Partition(0, 0), new byte[90 * MEGABYTE]);
    node.caller().remove(RemoveBlocks.newBuilder().addGroups(BlockGroup.dataset(0).toWire()));
    node.caller().put(new BlockId.Partition(2, 0), new byte[90 * MEGABYTE]);

    node.restart(Map.of());
    assertFailsWith(
        Status.QUOTA_EXCEEDED,
        () -> node.caller().put(new BlockId.Partition(2, 1), new byte[20 * MEGABYTE]));
  }

  @Test
  void eightWritersAtOnceLeaveEachDiskBelowTheLevelAtWhichYarnTakesItOffline() throws IOException {
    node.localDirs().forEach(dir -> node.disks.diskSizes.put(dir, 60L * MEGABYTE));
    node.restart(
        Map.of(
            YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE,
            "90",
            "bobbin.service.disk-reserve-percent",
            "15"));
    node.caller().put(new BlockId.Partition(1, 0), new byte[] {7});
    AtomicLong peak = trackPeak(disk(0));

    assertThat(
            offerAtOnce(
                50 * MEGABYTE, Status.NO_ROOM, "is full", "bobbin.service.disk-reserve-percent"))
        .isEmpty();

    assertThat(peak.get()).isBetween(40L * MEGABYTE, 54L * MEGABYTE);
    assertThat(node.caller().get(new BlockId.Partition(1, 0))).containsExactly(7);
    node.caller().remove(RemoveBlocks.newBuilder().addGroups(BlockGroup.dataset(1).toWire()));
    assertThat(node.files()).isEmpty();
  }

  @Test
  void aLimitThatYarnHasSwitchedOffDoesNotApply() throws IOException {
    node.localDirs().forEach(dir -> node.disks.diskSizes.put(dir, 10L * MEGABYTE));
    Map<String, String> limits =
        Map.of(
            YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE, "10",
            YarnConfiguration.NM_MIN_PER_DISK_FREE_SPACE_MB, "9");
    BlockId block = new BlockId.Partition(0, 0);
    byte[] bytes = new byte[5 * MEGABYTE];
    String percent = YarnConfiguration.NM_DISK_UTILIZATION_THRESHOLD_ENABLED;
    String freeSpace = YarnConfiguration.NM_DISK_FREE_SPACE_THRESHOLD_ENABLED;
    node.restart(limits);

    node.restart(Map.of(percent, "false", freeSpace, "true"));
    assertFailsWith(Status.NO_ROOM, () -> node.caller().put(block, bytes));
    node.restart(Map.of(percent, "true", freeSpace, "false"));
    assertFailsWith(Status.NO_ROOM, () -> node.caller().put(block, bytes));
    node.restart(Map.of(percent, "false", freeSpace, "false"));
    assertThat(node.caller().put(block, bytes)).isEqualTo(bytes.length);
  }

  @Test
  void aDiskThatIsReadOnlyAtTheStartIsStillRead() throws IOException {
    putMore(30);
    failOn(disk(0), EnumSet.range(Operation.CREATE, Operation.DELETE), "Read-only file system");

    node.restart(Map.of());

    assertThat(unreadable()).isEmpty();
    node.disks.hook = (operation, path) -> {};
    awaitUsed(disk(0));
  }

  @Test
  void aDiskThatHasVanishedKeepsNoFileOpen() throws IOException {
    putMore(30);
    assertThat(unreadable()).isEmpty();

    Path away = Files.move(disk(1), node.folder().resolve("unmounted"));

    await().untilAsserted(() -> assertThat(openFilesUnder(away)).isEmpty());
  }

  @Test
  void aFullDiskIsPassedOverUntilItHasRoom() throws IOException {
    node.disks.diskSizes.put(disk(0), 1000L);
    putMore(30);
    assertThat(storedUnder(disk(0))).isEmpty();
    assertThat(unreadable()).isEmpty();

    node.disks.diskSizes.clear();
    awaitUsed(disk(0));
  }

  /** Returns the writers whose block was stored. The others' must not show. */
  private Set<Integer> offerAtOnce(int size, Status refusal, String... message) {
    byte[] bytes = randomBytes(size, 1);
    Set<Integer> stored = ConcurrentHashMap.newKeySet();
    List<Caller> writers =
        IntStream.range(0, 8).mapToObj(number -> node.container(1, 10 + number)).toList();
    inParallel(
        8,
        number -> {
          BlockId block = new BlockId.Partition(0, number);
          Throwable failure = catchThrowable(() -> writers.get(number).put(block, bytes));
          if (failure == null) {
            stored.add(number);
            assertThatCode(
                    () -> assertThat(Arrays.equals(writers.get(number).get(block), bytes)).isTrue())
                .doesNotThrowAnyException();
          } else {
            assertFailsWith(
                    refusal,
                    () -> {
                      throw failure;
                    })
                .hasMessageContainingAll(message);
            assertFailsWith(Status.NOT_FOUND, () -> writers.get(number).get(block));
          }
        });
    assertThat(node.files()).hasSize(1 + stored.size());
    return stored;
  }

  private AtomicLong trackPeak(Path folder) {
    AtomicLong peak = new AtomicLong();
    // What was written is at its most just before something is deleted.
    node.disks.hook =
        (operation, path) ->
            peak.accumulateAndGet(
                operation == Operation.DELETE ? bytesUnder(folder) : 0, Math::max);
    return peak;
  }

  private void failOn(Path disk, Set<Operation> operations, String reason) {
    node.disks.hook =
        (operation, path) -> {
          if (path.startsWith(disk) && operations.contains(operation)) {
            throw new FileSystemException(path.toString(), null, reason);
          }
        };
  }

  private void awaitUsed(Path disk) {
    await()
        .atMost(Duration.ofSeconds(30))
        .until(
            () -> {
              putMore(1);
              return node.fileOf(new BlockId.Partition(0, blocks - 1)).startsWith(disk);
            });
  }

  private void putMore(int count) throws IOException {
    for (int i = 0; i < count; i++, blocks++) {
      node.caller().put(new BlockId.Partition(0, blocks), randomBytes(100, blocks));
    }
  }

  private Set<String> unreadable() throws IOException {
    Set<String> missing = new HashSet<>();
    for (int number = 0; number < blocks; number++) {
      BlockId block = new BlockId.Partition(0, number);
      try {
        assertThat(node.caller().get(block)).isEqualTo(randomBytes(100, number));
      } catch (StatusException e) {
        assertThat(e.status()).isEqualTo(Status.NOT_FOUND);
        missing.add(block.name());
      }
    }
    return missing;
  }

  private Path disk(int number) {
    return node.localDirs().get(number);
  }

  private Path diskOf(Path file) {
    return node.localDirs().stream().filter(file::startsWith).findAny().orElseThrow();
  }
}
