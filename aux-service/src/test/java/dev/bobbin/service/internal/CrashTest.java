package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.copyFiles;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.CopyBlocks;
import dev.bobbin.protocol.internal.wire.CopyItem;
import dev.bobbin.protocol.internal.wire.DiscardCopies;
import dev.bobbin.protocol.internal.wire.PublishCopies;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.FileUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * A process that is killed leaves its files as they were at that moment. So this copies them before
 * every operation that changes one, and then starts the service on each copy.
 */
class CrashTest {
  private static final int PARTITIONS = 8;
  private static final int MAPS = 16;
  private static final BlockId WHOLE = new BlockId.Partition(0, 0);
  private static final BlockId IN_PARTS = new BlockId.Partition(0, 1);
  private static final BlockId UPLOAD = new BlockId.TempLocal(new UUID(1, 1));
  private static final byte[] BYTES = randomBytes(100_000, 1);

  private interface Call {
    void run() throws IOException;
  }

  /**
   * The files, the blocks that had been acknowledged, and the call that its client would repeat.
   */
  private record Crash(
      String moment, Path files, Set<BlockId> acknowledged, BlockId underWay, Call repeat) {}

  @RegisterExtension final TestNode node = new TestNode();
  @TempDir Path copies;

  private final List<Crash> crashes = new CopyOnWriteArrayList<>();
  private final Set<BlockId> acknowledged = ConcurrentHashMap.newKeySet();
  private final Set<Operation> seen = ConcurrentHashMap.newKeySet();

  @Test
  void duringAPut() throws IOException {
    crashDuring(WHOLE, () -> node.caller().put(WHOLE, BYTES));
    crashDuring(null, () -> node.caller().putPart(IN_PARTS, UPLOAD, BYTES, 0, 60_000));
    crashDuring(
        IN_PARTS, () -> node.caller().putPart(IN_PARTS, UPLOAD, BYTES, 60_000, BYTES.length));
    restartAfterEach();
  }

  @Test
  void duringACommit() throws IOException {
    BlockId lone = node.caller().spill(texts(0, "ab"));
    crashDuring(output(0), () -> node.caller().commit(output(0), PARTITIONS, lone));
    BlockId first = node.caller().spill(texts(1, "a"));
    BlockId second = node.caller().spill(texts(1, "b"));
    crashDuring(output(1), () -> node.caller().commit(output(1), PARTITIONS, first, second));
    assertThat(seen).contains(Operation.DELETE);
    restartAfterEach();
  }

  @Test
  void duringAMerge() throws IOException {
    node.restart(Map.of("bobbin.service.merge-rate", "1g"));
    CompletableFuture<Boolean> allCommitted = new CompletableFuture<>();
    node.disks.hook =
        (operation, path) -> {
          if (path.toString().contains("merged")) {
            allCommitted.join();
            copy(operation, path, null, () -> {});
            node.disks.hook = (later, file) -> copy(later, file, null, () -> {});
          }
        };
    for (int map = 0; map < MAPS; map++) {
      node.caller().commit(output(map), PARTITIONS, node.caller().spill(texts(map, "ab")));
      acknowledged.add(output(map));
    }
    allCommitted.complete(true);
    await().atMost(Duration.ofMinutes(2)).until(() -> node.fileNames().size() == 2);
    node.restart(Map.of("bobbin.service.merge-rate", "0"));
    assertThat(seen).contains(Operation.DELETE);
    restartAfterEach();
  }

  /** The node sends to itself, under a new name, so that the crash falls on both ends at once. */
  @Test
  void duringACopy() throws IOException {
    node.caller().commit(output(0), PARTITIONS, node.caller().spill(texts(0, "ab")));
    acknowledged.add(output(0));
    BlockId.ShuffleData copy = new BlockId.ShuffleData(0, 0, 1);
    CopyItem item =
        CopyItem.newBuilder()
            .setBlock(output(0).name())
            .setPartitions(PARTITIONS)
            .setUpload(UPLOAD.name())
            .setVersion(7)
            .build();
    CopyItem arrived =
        item.toBuilder()
            .setBlock(copy.name())
            .setLength(String.join("", texts(0, "ab")).length())
            .build();
    Call send =
        () -> {
          CopyBlocks.Builder request = CopyBlocks.newBuilder().setTarget(node.address().toWire());
          Response answer = call(Request.newBuilder().setCopyBlocks(request.addItems(item)));
          assertThat(answer.getCopyProgress().getSentCount()).isOne();
        };
    Call publish =
        () ->
            call(
                Request.newBuilder()
                    .setPublishCopies(PublishCopies.newBuilder().addItems(arrived)));
    Call discard =
        () ->
            call(
                Request.newBuilder()
                    .setDiscardCopies(DiscardCopies.newBuilder().addItems(arrived)));

    node.disks.hook = (operation, path) -> copy(operation, path, null, discard);
    send.run();
    crashDuring(copy, publish);
    acknowledged.remove(copy);
    crashDuring(null, discard);

    assertThat(node.fileNames()).hasSize(2);
    restartAfterEach();
  }

  private Response call(Request.Builder request) {
    return node.caller().client().call(node.address(), request);
  }

  private void crashDuring(BlockId block, Call call) throws IOException {
    node.disks.hook = (operation, path) -> copy(operation, path, block, call);
    call.run();
    copy(Operation.WRITE, Path.of("the answer"), block, call);
    node.disks.hook = (operation, path) -> {};
    Optional.ofNullable(block).ifPresent(acknowledged::add);
  }

  private synchronized void copy(Operation operation, Path path, BlockId underWay, Call repeat)
      throws IOException {
    if (operation != Operation.OPEN_TO_READ
        && operation != Operation.LIST
        && path.toString().matches("(?!.*/(recovery|probe)).*")) {
      seen.add(operation);
      Path copy = copies.resolve(Integer.toString(crashes.size()));
      copyFiles(node.folder(), copy);
      crashes.add(
          new Crash(
              "before " + operation + " of " + path,
              copy,
              Set.copyOf(acknowledged),
              underWay,
              repeat));
    }
  }

  private void restartAfterEach() throws IOException {
    node.disks.hook = (operation, path) -> {};
    assertThat(seen).contains(Operation.CREATE, Operation.WRITE, Operation.RENAME);
    assertThat(crashes).hasSizeGreaterThan(20);
    for (Crash crash : crashes) {
      node.stop();
      node.localDirs().forEach(dir -> FileUtil.fullyDeleteContents(dir.toFile()));
      copyFiles(crash.files(), node.folder());
      node.start(Map.of());
      assertThatCode(() -> check(crash)).as(crash.moment()).doesNotThrowAnyException();
    }
  }

  private void check(Crash crash) throws IOException {
    for (BlockId block : crash.acknowledged()) {
      assertWhole(block);
    }
    if (crash.underWay() != null) {
      try {
        assertWhole(crash.underWay());
      } catch (StatusException e) {
        assertThat(e.status()).as(e.getMessage()).isEqualTo(Status.NOT_FOUND);
      }
    }
    crash.repeat().run();
    if (crash.underWay() != null) {
      assertWhole(crash.underWay());
    }

    node.server().containerStopped(Ids.container(1, 1, 1));
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .untilAsserted(
            () -> assertThat(node.fileNames()).noneMatch(name -> name.startsWith("temp_")));
    assertThat(node.fileNames().stream().filter(name -> name.endsWith(".index")))
        .hasSize((int) node.fileNames().stream().filter(name -> name.endsWith(".data")).count());
  }

  private void assertWhole(BlockId block) throws IOException {
    if (block instanceof BlockId.ShuffleData output) {
      assertThat(node.caller().fetch(PARTITIONS, 0, PARTITIONS, output))
          .containsExactly(String.join("", texts(output.map(), "ab")));
    } else {
      assertThat(node.caller().get(block)).isEqualTo(BYTES);
    }
  }

  private static BlockId.ShuffleData output(int map) {
    return new BlockId.ShuffleData(0, map, 0);
  }

  /** For each partition, a word for each of the letters. */
  private static String[] texts(int map, String letters) {
    return IntStream.range(0, PARTITIONS)
        .mapToObj(
            partition -> letters.replaceAll("[a-z]", "$0" + "/" + map + "/" + partition + " "))
        .toArray(String[]::new);
  }
}
