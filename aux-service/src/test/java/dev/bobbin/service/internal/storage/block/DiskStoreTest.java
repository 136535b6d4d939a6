package dev.bobbin.service.internal.storage.block;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static dev.bobbin.service.internal.Stores.storedUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.TestNode;
import dev.bobbin.service.internal.front.RangeReply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DiskStoreTest {
  private static final BlockId BLOCK = new BlockId.Partition(3, 4);
  private static final BlockId.ShuffleData OUTPUT = new BlockId.ShuffleData(1, 2, 0);

  @RegisterExtension final TestNode node = new TestNode();

  @ParameterizedTest
  @ValueSource(ints = {0, 1, RangeReply.SENDFILE_BYTES - 1, RangeReply.SENDFILE_BYTES, 3_000_001})
  void aBlockComesBackAsItWasPut(int size) throws IOException {
    byte[] bytes = randomBytes(size, size);
    assertThat(node.caller().put(BLOCK, bytes)).isEqualTo(size);
    assertThat(node.caller().get(BLOCK)).isEqualTo(bytes);
  }

  @Test
  void blocksAreSpreadOverTheDirectoriesInFoldersThatOnlyTheNodeManagerCanRead()
      throws IOException {
    for (int partition = 0; partition < 20; partition++) {
      node.caller().put(new BlockId.Partition(0, partition), new byte[1]);
    }
    for (Path dir : node.localDirs()) {
      assertThat(storedUnder(dir))
          .isNotEmpty()
          .allSatisfy(
              file -> {
                assertThat(dir.relativize(file).toString())
                    .matches("bobbin/" + Ids.application(1) + "/1/[0-9a-f]{2}/rdd_0_\\d+");
                assertThat(
                        PosixFilePermissions.toString(
                            Files.getPosixFilePermissions(file.getParent())))
                    .isEqualTo("rwx------");
              });
    }
  }

  @Test
  void theFirstPutWins() throws IOException {
    node.caller().put(BLOCK, new byte[] {1, 2, 3});
    assertThat(node.caller().put(BLOCK, new byte[] {9})).isEqualTo(3);
    assertThat(node.caller().get(BLOCK)).containsExactly(1, 2, 3);
    await().untilAsserted(() -> assertThat(node.fileNames()).containsExactly(BLOCK.name()));
  }

  @Test
  void aPutThatIsAbandonedIsNeverSeenAndLeavesNothing() throws IOException {
    try (Upload upload = node.caller().upload(BLOCK)) {
      upload.write(new byte[1 << 20]);
      await().until(() -> !node.fileNames().isEmpty());
      assertFailsWith(Status.NOT_FOUND, () -> node.caller().get(BLOCK));
    }
    await().until(() -> node.fileNames().isEmpty());
  }

  @Test
  void aPutThatLostBytesIsRefused() throws IOException {
    try (Upload upload = node.caller().upload(BLOCK)) {
      upload.write(new byte[10]);
      assertFailsWith(Status.CORRUPT, () -> upload.finish(11));
    }
    assertThat(node.fileNames()).isEmpty();
  }

  @Test
  void aBlockThatWasRemovedAndPutAgainIsTheNewOne() throws IOException {
    node.caller().put(BLOCK, new byte[] {1});
    node.caller().get(BLOCK);
    node.caller().remove(RemoveBlocks.newBuilder().addBlocks(BLOCK.name()));
    assertFailsWith(Status.NOT_FOUND, () -> node.caller().get(BLOCK));
    node.caller().put(BLOCK, new byte[] {2});
    assertThat(node.caller().get(BLOCK)).containsExactly(2);
  }

  @Test
  void removingAGroupLeavesTheOthers() throws IOException {
    node.caller().put(new BlockId.Partition(1, 0), new byte[1]);
    node.caller().put(new BlockId.Partition(11, 0), new byte[1]);
    node.caller().put(new BlockId.BroadcastPiece(1, 0), new byte[1]);
    node.caller().commit(OUTPUT, 1, node.caller().spill("a"));
    node.caller()
        .remove(
            RemoveBlocks.newBuilder()
                .addGroups(BlockGroup.dataset(1).toWire())
                .addGroups(BlockGroup.shuffle(1).toWire()));
    assertThat(node.fileNames()).containsExactlyInAnyOrder("rdd_11_0", "broadcast_1_piece0");
  }

  @Test
  void aCommitJoinsSpillsByPartitionAndDeletesThem() throws IOException {
    String large = "L".repeat(300_000);
    node.caller()
        .commit(
            OUTPUT,
            4,
            node.caller().spill("a", "", "c", ""),
            node.caller().spill("A", "", large, "D"));
    assertThat(node.fileNames())
        .containsExactlyInAnyOrder("shuffle_1_2_0.data", "shuffle_1_2_0.index");
    assertThat(node.caller().fetch(4, 0, 1, OUTPUT)).containsExactly("aA");
    assertThat(node.caller().fetch(4, 1, 2, OUTPUT)).containsExactly("");
    assertThat(node.caller().fetch(4, 2, 4, OUTPUT)).containsExactly("c" + large + "D");
  }

  @Test
  void aLoneSpillIsRenamedAndNotCopied() throws IOException {
    BlockId spill = node.caller().spill("a", "b");
    Object inode = Files.getAttribute(node.fileOf(spill), "fileKey");
    node.caller().commit(OUTPUT, 2, spill);
    assertThat(Files.getAttribute(node.fileOf(OUTPUT), "fileKey")).isEqualTo(inode);
    assertThat(node.caller().fetch(2, 0, 2, OUTPUT)).containsExactly("ab");
  }

  @Test
  void oneFetchAnswersForManyMapsAcrossIndexPagesAndPastTheBoundOnOpenFiles() throws IOException {
    int partitions = 1025;
    BlockId.ShuffleData[] outputs = new BlockId.ShuffleData[3 * TestNode.OPEN_FILES];
    for (int map = 0; map < outputs.length; map++) {
      String prefix = map + ":";
      outputs[map] = new BlockId.ShuffleData(1, map, map % 3);
      node.caller()
          .commit(
              outputs[map],
              partitions,
              node.caller()
                  .spill(
                      IntStream.range(0, partitions)
                          .mapToObj(partition -> prefix + partition + " ")
                          .toArray(String[]::new)));
    }
    assertThat(node.caller().fetch(partitions, 511, 513, outputs))
        .isEqualTo(
            IntStream.range(0, outputs.length)
                .mapToObj(map -> map + ":511 " + map + ":512 ")
                .toList());
    assertThat(node.caller().fetch(partitions, 1024, 1025, outputs[1])).containsExactly("1:1024 ");
  }

  @Test
  void aMapWithoutRecordsIsEmptyButOneThatIsMissingFails() throws IOException {
    node.caller().commit(OUTPUT, 3);
    assertThat(node.caller().fetch(3, 0, 3, OUTPUT)).containsExactly("");
    assertFailsWith(
        Status.NOT_FOUND,
        () -> node.caller().fetch(3, 0, 3, OUTPUT, new BlockId.ShuffleData(1, 3, 0)));
  }

  @Test
  void aFetchWithAnotherNumberOfPartitionsIsRefused() throws IOException {
    node.caller().commit(OUTPUT, 2, node.caller().spill("a", "b"));
    assertFailsWith(Status.INVALID_REQUEST, () -> node.caller().fetch(3, 0, 1, OUTPUT))
        .hasMessageContaining("written with 2 partitions");
  }

  @ParameterizedTest
  @CsvSource({
    "data, zeroed",
    "data, cut",
    "data, emptied",
    "index, zeroed",
    "index, cut",
    "index, emptied"
  })
  void aDamagedFileNeverReadsAsEmpty(String kind, String damage) throws IOException {
    node.caller().commit(OUTPUT, 2, node.caller().spill("first", "second"));
    Path file = node.fileOf(BlockId.parse("shuffle_1_2_0." + kind));
    byte[] bytes = Files.readAllBytes(file);
    Files.write(
        file,
        damage.equals("zeroed")
            ? new byte[bytes.length]
            : Arrays.copyOf(
                bytes, damage.equals("cut") ? BlockHeader.BYTES + "first".length() : 0));
    assertFailsWith(Status.CORRUPT, () -> node.caller().fetch(2, 1, 2, OUTPUT))
        .hasMessageContaining(file.getFileName().toString());
  }
}
