package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.ExecutorFiles.joined;
import static dev.bobbin.sparktests.ExecutorFiles.nameOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.spark.network.shuffle.protocol.RemoveBlocks;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The service opens what an application names, so it checks what that is, and whether it has
 * changed.
 */
class FilesIT {
  private static final ApplicationId OTHER = ApplicationId.newInstance(1, 2);
  private static final String BLOCK = "rdd_1_1";

  @AutoClose
  private final BobbinNode node = new BobbinNode(Map.of("bobbin.service.open-files", "4"));

  private final Client client = node.client(Map.of());
  private final ExecutorFiles executor = node.register(client);
  private final ExecutorFiles neighbour = node.newExecutor(OTHER);

  FilesIT() throws Exception {}

  @Test
  void anExecutorsFoldersLieInItsApplications() {
    String own = executor.dirs().get(0);
    for (String dir :
        List.of(
            neighbour.dirs().get(0),
            own + "/../../" + OTHER,
            node.folder.toString(),
            "blockmgr-1",
            own.replace("_0001", "_00011"))) {
      assertThatThrownBy(() -> client.register(new ExecutorFiles("x", List.of(own, dir))))
          .hasMessageContaining("is not inside an appcache folder of " + Node.APPLICATION);
    }
  }

  /** From the file itself up to {@code appcache}, which the user may replace too. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4})
  void noLinkIsFollowed(int levelsUp) throws IOException {
    Path linked = executor.write(BLOCK, new byte[10]);
    for (int level = 0; level < levelsUp; level++) {
      linked = linked.getParent();
    }
    Files.createSymbolicLink(linked, Files.move(linked, node.folder.resolve("elsewhere")));
    assertThatThrownBy(() -> client.fetch(executor, BLOCK)).hasMessageContaining("Refused");
    assertThatThrownBy(() -> remove(BLOCK)).hasMessageContaining("Refused");
    assertThat(executor.path(BLOCK)).exists();
  }

  /** Spark's client would hide the error, and say that nothing was removed. */
  private void remove(String... names) throws Exception {
    client.rpc(new RemoveBlocks(client.application, executor.id(), names).toByteBuffer());
  }

  @Test
  void anIndexIsCheckedAsItsDataIs() throws IOException {
    executor.writeMap(1, 10);
    Path index = executor.path(nameOf(1, "index"));
    Files.createSymbolicLink(index, Files.move(index, node.folder.resolve("index of 16 bytes")));
    assertThatThrownBy(() -> client.fetch(executor, "shuffle_0_1_0"))
        .hasMessageContaining("not a regular file");
  }

  @Test
  void aNamedPipeIsNotOpened() throws Exception {
    Files.delete(executor.write(BLOCK, new byte[0]));
    assertThat(new ProcessBuilder("mkfifo", executor.path(BLOCK).toString()).start().waitFor())
        .isZero();
    assertThatThrownBy(() -> client.fetch(executor, BLOCK))
        .hasMessageContaining("not a regular file");
  }

  @Test
  void anotherUsersFileIsNotServed() throws IOException {
    Path file = executor.write(BLOCK, new byte[10]);
    assumeTrue(Files.getAttribute(file, "unix:uid").equals(0), "Only root can give a file away");
    Files.setAttribute(file, "unix:uid", 12345);
    assertThatThrownBy(() -> client.fetch(executor, BLOCK))
        .hasMessageContaining("its owner is not");
  }

  @ParameterizedTest
  @ValueSource(strings = {"../rdd_1_2", "a/b", "a\\b", "a\0b", "..", ""})
  void aNameThatIsAPathRemovesNothing(String name) throws IOException {
    Path kept = executor.write(BLOCK, new byte[1]);
    assertThatThrownBy(() -> remove(BLOCK, name))
        .hasMessageContaining("is not the name of a block's file");
    assertThatThrownBy(() -> client.fetch(executor, name)).isInstanceOf(CompletionException.class);
    assertThat(kept).exists();
  }

  @Test
  void whatIsRewrittenIsServedAsItIsNow() throws IOException {
    for (int first = 1; first < 50; first++) {
      List<byte[]> blocks = executor.writeMap(1, first, 50 - first);
      assertThat(client.fetch(executor, "shuffle_0_1_0", "shuffle_0_1_1"))
          .containsExactlyElementsOf(blocks);
      Files.write(executor.path(nameOf(1, "index")), ExecutorFiles.indexOf(50, 0));
      assertThat(client.fetch(executor, "shuffle_0_1_0")).containsExactly(joined(blocks));
    }
  }

  @Test
  void soIsWhatHadBeenCached() throws IOException {
    List<byte[]> blocks = executor.writeMap(1, 10, 20);
    awaitCached("shuffle_0_1_0");
    Files.write(executor.path(nameOf(1, "index")), ExecutorFiles.indexOf(30, 0));
    assertThat(client.fetch(executor, "shuffle_0_1_0")).containsExactly(joined(blocks));
  }

  @ParameterizedTest
  @ValueSource(strings = {"data", "index"})
  void whatIsDeletedIsNotServedFromACache(String extension) throws IOException {
    executor.writeMap(1, 10);
    awaitCached("shuffle_0_1_0");
    Files.delete(executor.path(nameOf(1, extension)));
    assertThatThrownBy(() -> client.fetch(executor, "shuffle_0_1_0"))
        .hasMessageContaining("There is no file");
  }

  private void awaitCached(String block) {
    await()
        .until(
            () -> {
              client.fetch(executor, block);
              return node.metric("IndexCacheHits") > 0 && node.metric("FileCacheHits") > 0;
            });
  }

  @Test
  void anIndexThatDoesNotFitItsDataIsRefused() throws IOException {
    executor.writeMap(1, 10, 20);
    for (byte[] index :
        List.of(
            ExecutorFiles.indexOf(10, 21),
            ExecutorFiles.indexOf(10, 19),
            ExecutorFiles.indexOf(40, -10),
            new byte[25],
            new byte[0])) {
      executor.write(nameOf(1, "index"), index);
      assertThatThrownBy(() -> client.fetch(executor, "shuffle_0_1_0"))
          .hasMessageContaining(nameOf(1, "index"));
    }
  }

  @Test
  void filesAreClosedAtTheBoundOnRemovalAndAtTheEnd() throws Exception {
    String[] blocks =
        IntStream.range(0, 20).mapToObj(split -> "rdd_1_" + split).toArray(String[]::new);
    for (String block : blocks) {
      executor.write(block, new byte[100_000]);
    }
    client.fetch(executor, blocks);
    await().untilAsserted(() -> assertThat(node.openFiles()).hasSizeBetween(1, 4));
    client.remove(executor, blocks);
    assertThat(node.openFiles()).isEmpty();

    executor.write(BLOCK, new byte[1]);
    client.fetch(executor, BLOCK);
    node.end(Node.APPLICATION);
    await().untilAsserted(() -> assertThat(node.openFiles()).isEmpty());
    assertThatThrownBy(() -> client.fetch(executor, BLOCK)).hasMessageContaining("No container of");
  }

  @Test
  void idleFilesAreClosed() throws Exception {
    try (BobbinNode shortTimeout = new BobbinNode(Map.of("bobbin.service.idle-timeout", "2s"))) {
      Client reader = shortTimeout.client(Map.of());
      ExecutorFiles files = shortTimeout.register(reader);
      files.write(BLOCK, new byte[1]);
      assertThat(reader.fetch(files, BLOCK)).hasSize(1);
      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(() -> assertThat(shortTimeout.openFiles()).isEmpty());
    }
  }
}
