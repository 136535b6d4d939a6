package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.MissingOutputs;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.WatchedFileSystem.Hook;
import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** I/O errors that prove nothing about the stored bytes, and so must not cost any. */
class IoErrorTest {
  private static final BlockId BLOCK = new BlockId.Partition(0, 0);
  private static final int PARTITIONS = 8;
  private static final int MAPS = 16;
  private static final int ALWAYS = Integer.MAX_VALUE;

  @RegisterExtension final TestNode node = new TestNode();

  @Test
  void aCheckTellsUnreadableOutputsFromMissingOnes() throws IOException {
    commit(0);
    commit(1);
    node.disks.hook = failing(ALWAYS, Operation.OPEN_TO_READ, named(output(1).name()));

    MissingOutputs found = node.caller().check(PARTITIONS, outputs(0, 3));

    assertThat(found.getUnreadableMapsList()).containsExactly(1);
    assertThat(found.getMapsList()).containsExactly(2);
  }

  @Test
  void aCheckWithoutDescriptorsKeepsAMergedFile() throws IOException {
    node.restart(Map.of("bobbin.service.merge-rate", "1g"));
    merge(0, MAPS, 1);
    node.disks.hook = failing(ALWAYS, Operation.OPEN_TO_READ, path -> true);

    MissingOutputs found = node.caller().check(PARTITIONS, outputs(0, MAPS));

    assertThat(found.getMapsList()).isEmpty();
    assertThat(found.getUnreadableMapsList()).hasSize(MAPS);
    heal();
    assertServes(0, MAPS);
  }

  @Test
  void aMergedFileThatIsUnreadableAtARestartHoldsUpNothingElseAndIsServedLater()
      throws IOException {
    node.restart(Map.of("bobbin.service.merge-rate", "1g"));
    merge(0, MAPS, 1);
    node.disks.hook = failing(ALWAYS, Operation.OPEN_TO_READ, named("shuffle_1_0_8.data"));

    node.restart(Map.of());

    assertFailsWith(Status.IO_ERROR, () -> assertServes(0, MAPS));
    assertThat(node.caller().check(PARTITIONS, outputs(0, MAPS)).getMapsList()).isEmpty();
    merge(MAPS, 2 * MAPS, 2);
    assertServes(MAPS, 2 * MAPS);
    heal();
    assertServes(0, 2 * MAPS);
  }

  @Test
  void aFileThatCannotBeLookedUpIsNotTakenForMissing() throws IOException {
    node.caller().put(BLOCK, new byte[] {1});
    commit(0);
    node.disks.lookUpHook =
        failing(ALWAYS, Operation.LOOK_UP, named(BLOCK.name()).or(named(output(0).name())));

    assertFailsWith(Status.IO_ERROR, () -> node.caller().get(BLOCK));
    assertThat(node.caller().check(PARTITIONS, output(0)).getMapsList()).isEmpty();

    heal();
    assertThat(node.caller().get(BLOCK)).containsExactly(1);
  }

  @Test
  void aRemovalThatCannotLookIntoAFolderSaysSo() throws IOException {
    node.caller().put(BLOCK, new byte[] {1});
    Path folder = node.fileOf(BLOCK).getParent();
    node.disks.lookUpHook = failing(ALWAYS, Operation.LOOK_UP, folder::equals);

    assertFailsWith(
        Status.IO_ERROR,
        () ->
            node.caller()
                .remove(RemoveBlocks.newBuilder().addGroups(BlockGroup.dataset(0).toWire())));
  }

  @Test
  void aDeletionThatFailsForAMomentDoesNotCostTheDisk() throws IOException {
    for (int map = 0; map < MAPS; map++) {
      commit(map);
    }
    node.caller().put(BLOCK, new byte[] {1});
    node.disks.hook = failing(3, Operation.DELETE, named(BLOCK.name()));

    node.caller().remove(RemoveBlocks.newBuilder().addBlocks(BLOCK.name()));

    assertThat(node.fileNames()).doesNotContain(BLOCK.name());
    assertServes(0, MAPS);
  }

  @Test
  void aDiskThatCannotBeLookedAtForAMomentHasNotVanished() throws IOException {
    commit(0);
    node.disks.lookUpHook =
        failing(6, Operation.LOOK_UP, path -> path.normalize().endsWith("bobbin"));

    node.caller().remove(RemoveBlocks.newBuilder().addBlocks(BLOCK.name()));

    assertServes(0, 1);
  }

  @Test
  void aPutWithoutDescriptorsIsNotToldThatTheDisksAreFull() throws IOException {
    node.disks.hook =
        failing(ALWAYS, Operation.CREATE, path -> !path.startsWith(node.recoveryDir()));

    assertFailsWith(Status.IO_ERROR, () -> node.caller().put(BLOCK, new byte[] {1}))
        .hasMessageContaining("Too many open files");
  }

  @ParameterizedTest
  @ValueSource(strings = {"node record", "application record", "recovery folder", "disk"})
  void aRestartOutlastsAMomentWithoutDescriptors(String failing) throws IOException {
    commit(0);
    Address before = node.address();
    Path disk =
        node.localDirs().stream()
            .filter(node.fileOf(output(0))::startsWith)
            .findAny()
            .orElseThrow();
    node.stop();
    node.disks.hook =
        switch (failing) {
          case "node record" -> failing(3, Operation.OPEN_TO_READ, named("node"));
          case "application record" -> failing(3, Operation.OPEN_TO_READ, record()::equals);
          case "recovery folder" -> failing(3, Operation.LIST, node.recoveryDir()::equals);
          default -> failing(3, Operation.LIST, disk.resolve("bobbin")::equals);
        };

    node.start(Map.of());

    assertThat(node.address()).isEqualTo(before);
    assertServes(0, 1);
  }

  @Test
  void aRecordThatStaysUnreadableIsKeptWithItsBlocks() throws IOException {
    commit(0);
    node.disks.hook = failing(ALWAYS, Operation.OPEN_TO_READ, record()::equals);
    node.restart(Map.of());

    heal();
    node.restart(Map.of());

    assertServes(0, 1);
  }

  @Test
  void aRecordThatCannotBeWrittenForAMomentIsWrittenLater() throws IOException {
    node.disks.hook =
        failing(3, Operation.CREATE, path -> path.toString().endsWith(Ids.application(2) + ".new"));
    node.container(2, 1).put(BLOCK, new byte[] {2});

    node.restart(Map.of());

    assertThat(node.container(2, 1).get(BLOCK)).containsExactly(2);
  }

  private static Hook failing(int times, Operation failing, Predicate<Path> paths) {
    AtomicInteger left = new AtomicInteger(times);
    return (operation, path) -> {
      if (operation == failing && paths.test(path) && left.getAndDecrement() > 0) {
        throw new FileSystemException(path.toString(), null, "Too many open files");
      }
    };
  }

  private static Predicate<Path> named(String name) {
    return path -> path.endsWith(name);
  }

  private void heal() {
    node.disks.hook = (operation, path) -> {};
    node.disks.lookUpHook = (operation, path) -> {};
  }

  private Path record() {
    return node.recoveryDir().resolve(Ids.application(1).toString());
  }

  private void commit(int map) throws IOException {
    node.caller()
        .commit(
            output(map), PARTITIONS, node.caller().spill("map " + map, "", "", "", "", "", "", ""));
  }

  /** Commits these maps, and waits until the node has nothing but so many merged outputs. */
  private void merge(int first, int end, int mergedOutputs) throws IOException {
    for (int map = first; map < end; map++) {
      commit(map);
    }
    await().atMost(Duration.ofSeconds(30)).until(() -> node.files().size() == 2 * mergedOutputs);
  }

  private void assertServes(int first, int end) throws IOException {
    assertThat(node.caller().fetch(PARTITIONS, 0, 1, outputs(first, end)))
        .isEqualTo(IntStream.range(first, end).mapToObj(map -> "map " + map).toList());
  }

  private static BlockId.ShuffleData[] outputs(int first, int end) {
    return IntStream.range(first, end)
        .mapToObj(IoErrorTest::output)
        .toArray(BlockId.ShuffleData[]::new);
  }

  private static BlockId.ShuffleData output(int map) {
    return new BlockId.ShuffleData(1, map, 0);
  }
}
