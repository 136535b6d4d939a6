package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Certificate;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.protocol.testing.Wire;
import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class OverloadTest {
  private static final BlockId BLOCK = new BlockId.Partition(0, 0);
  private static final RpcServer.Load IDLE = new RpcServer.Load(0, 0, 0, 0);

  @RegisterExtension final TestNode node = new TestNode();

  @Test
  void readersThatStallOrCrawlHoldBoundedMemoryAndFilesAndANormalOneKeepsGoing()
      throws IOException {
    node.restart(Map.of("bobbin.service.buffer-memory", "4m", "bobbin.service.open-files", "64"));
    // One request names a hundred maps of a hundred blocks each.
    BlockId.ShuffleData[] outputs = commit(100, 100, 500);
    List<Download> stalled = new ArrayList<>();
    List<Download> crawling = new ArrayList<>();
    try (Wire deaf = new Wire(node.address())) {
      for (int client = 0; client < 300; client++) {
        // Some do not even drain their socket.
        Caller caller =
            client < 20
                ? node.connect(
                    Ids.container(1, 1, 10 + client),
                    TestNode.SECRET,
                    new Address(LOOPBACK, deaf.port()))
                : node.container(1, 10 + client);
        Download download = caller.startFetch(100, 0, 100, outputs);
        (client < 200 ? stalled : crawling).add(download);
        if (client == 19) {
          deaf.toClient.setBlocked(true);
        } else if (client > 19) {
          // One at a time: in a burst that outruns its event loops, the server may shed
          // connections.
          assertThat(download.hasMore()).isTrue();
        }
      }
      for (int round = 0; round < 20; round++) {
        for (Download download : crawling) {
          assertThat(download.readNBytes(1024)).hasSize(1024);
        }
        assertThat(node.caller().fetch(100, 0, 100, outputs))
            .containsExactlyElementsOf(expected(outputs, 100, 500));
        assertThat(node.server().load().bufferedBytes()).isLessThanOrEqualTo(6 << 20);
        assertThat(node.openFiles()).hasSizeLessThanOrEqualTo(64 + 300);
      }
      assertThat(node.server().load().streams()).isGreaterThanOrEqualTo(300);
    } finally {
      Stream.concat(stalled.stream(), crawling.stream()).forEach(Download::close);
    }
  }

  @Test
  void connectionsThatGoSilentAndAnApplicationThatEndsLeaveNothingBehind() throws IOException {
    node.restart(Map.of("bobbin.service.idle-timeout", "3s"));
    node.caller().put(BLOCK, new byte[2 << 20]);
    List<Closeable> unfinished = new ArrayList<>();
    for (int client = 0; client < 500; client++) {
      Caller caller = node.container(1, 10 + client);
      switch (client % 10) {
        case 0 -> unfinished.add(caller.download(BLOCK));
        case 1 -> {
          Upload upload = caller.upload(new BlockId.Partition(1, client));
          upload.write(new byte[300_000]);
          unfinished.add(upload);
        }
        default -> caller.remove(RemoveBlocks.newBuilder());
      }
    }
    assertThat(node.server().load().streams()).isPositive();
    awaitIdle();
    assertThat(node.fileNames()).containsExactly(BLOCK.name());

    closeAll(unfinished);

    node.restart(Map.of("bobbin.service.idle-timeout", "1h"));
    for (int client = 0; client < 50; client++) {
      Download download = node.container(1, 10 + client).download(BLOCK);
      unfinished.add(download);
      assertThat(download.hasMore()).isTrue();
    }
    node.server().applicationStopped(Ids.application(1).toString());
    awaitIdle();
    await().untilAsserted(() -> assertThat(node.openFiles()).isEmpty());
    closeAll(unfinished);
  }

  @Test
  void aHandshakeIsAnsweredWhileEveryWorkerWaitsForTheDisk() throws IOException {
    List<Caller> readers = List.of(node.container(2, 1), node.container(3, 1));
    Semaphore disk = new Semaphore(0);
    List<Download> downloads = new ArrayList<>();
    for (Caller reader : readers) {
      for (int block = 0; block < 10; block++) {
        reader.put(new BlockId.Partition(0, block), new byte[] {7});
      }
    }
    node.disks.hook =
        (operation, path) ->
            disk.acquireUninterruptibly(operation == Operation.OPEN_TO_READ ? 1 : 0);
    for (Caller reader : readers) {
      for (int block = 0; block < 10; block++) {
        downloads.add(reader.download(new BlockId.Partition(0, block)));
      }
    }
    await().until(() -> disk.getQueueLength() == 3);

    // A download is started only on a connection that is established.
    downloads.add(node.container(2, 2).download(BLOCK));

    assertThat(disk.getQueueLength()).isEqualTo(3);
    disk.release(1000);
    for (Download download : downloads) {
      try (download) {
        assertThat(download.readAllBytes()).containsExactly(7);
      }
    }
  }

  @Test
  void largeJoinsLeaveThreadsForReads() throws Exception {
    String half = "x".repeat(9 << 20);
    Caller other = node.container(2, 1);
    BlockId[] spills = {node.caller().spill(half), node.caller().spill(half)};
    BlockId[] otherSpills = {other.spill(half), other.spill(half)};
    BlockId.ShuffleData output = new BlockId.ShuffleData(0, 0, 0);
    other.put(BLOCK, new byte[] {7});
    Semaphore disk = new Semaphore(0);
    node.disks.hook =
        (operation, path) -> disk.acquireUninterruptibly(operation == Operation.WRITE ? 1 : 0);
    FutureTask<Integer> slow =
        new FutureTask<>(
            () -> {
              node.caller().commit(output, 1, spills);
              return node.caller().fetch(1, 0, 1, output).get(0).length();
            });
    new Thread(slow).start();
    await().until(disk::hasQueuedThreads);

    assertFailsWith(Status.BUSY, () -> other.commit(output, 1, otherSpills));
    assertThat(other.get(BLOCK)).containsExactly(7);

    disk.release(100_000);
    assertThat(slow.get()).isEqualTo(2 * half.length());
    other.commit(output, 1, otherSpills);
  }

  @Test
  void filesAreClosedWhileADeletionHangs() throws IOException {
    BlockId.ShuffleData[] outputs = commit(100, 1, 40_000);
    node.container(2, 1).put(BLOCK, new byte[1]);
    Semaphore disk = new Semaphore(0);
    node.disks.hook =
        (operation, path) -> disk.acquireUninterruptibly(operation == Operation.DELETE ? 1 : 0);
    node.server().applicationStopped(Ids.application(2).toString());
    await().until(disk::hasQueuedThreads);
    for (int round = 0; round < 5; round++) {
      assertThat(node.caller().fetch(1, 0, 1, outputs)).hasSize(100);
    }
    await()
        .untilAsserted(
            () -> assertThat(node.openFiles()).hasSizeLessThanOrEqualTo(TestNode.OPEN_FILES));
    disk.release(1000);
  }

  @Test
  void pastTheBoundOnStreamsACallerIsToldToComeBackAndAnotherApplicationIsServed()
      throws IOException {
    node.restart(Map.of("bobbin.service.max-streams", "10"));
    node.caller().put(BLOCK, new byte[2 << 20]);
    List<Download> held = Stream.generate(() -> node.caller().download(BLOCK)).limit(10).toList();

    assertFailsWith(Status.BUSY, () -> node.caller().get(BLOCK));
    assertThat(node.container(2, 1).put(BLOCK, new byte[3])).isEqualTo(3);

    await()
        .ignoreExceptionsInstanceOf(StatusException.class)
        .until(() -> node.caller().get(BLOCK).length == 2 << 20);
    held.forEach(Download::close);
  }

  @Test
  void withTlsReadersOfAFileThatIsDeletedInMidAnswerGetExactBytesOrAFailure(@TempDir Path keys)
      throws Exception {
    node.restart(Certificate.create(keys.resolve("store"), LOOPBACK).settings());
    BlockId.ShuffleData[] outputs = commit(12, 2, 100_000);
    List<String> expected = expected(outputs, 2, 100_000);
    List<Download> answers =
        IntStream.range(0, 40)
            .mapToObj(reducer -> node.container(1, 10 + reducer).startFetch(2, 0, 2, outputs))
            .toList();
    AtomicInteger failures = new AtomicInteger();
    for (int reducer = 0; reducer < answers.size(); reducer++) {
      try (Download answer = answers.get(reducer)) {
        if (reducer == 20) {
          // The others have begun this one, and have not reached that one.
          node.caller()
              .remove(
                  RemoveBlocks.newBuilder()
                      .addBlocks(outputs[1].name())
                      .addBlocks(outputs[9].name()));
        }
        assertThat(new TreeMap<>(Caller.textsOf(answer)).values())
            .containsExactlyElementsOf(expected);
      } catch (StatusException e) {
        assertThat(e.status()).isEqualTo(Status.NOT_FOUND);
        failures.incrementAndGet();
      }
    }
    assertThat(failures).hasValue(20);
  }

  private static void closeAll(List<Closeable> calls) throws IOException {
    for (Closeable call : calls) {
      call.close();
    }
    calls.clear();
  }

  private void awaitIdle() {
    await()
        .atMost(Duration.ofSeconds(60))
        .untilAsserted(
            () -> {
              assertThat(node.server().load()).isEqualTo(IDLE);
              assertThat(node.server().buffersInUse()).isZero();
            });
  }

  private BlockId.ShuffleData[] commit(int maps, int partitions, int blockBytes)
      throws IOException {
    BlockId.ShuffleData[] outputs = new BlockId.ShuffleData[maps];
    for (int map = 0; map < maps; map++) {
      outputs[map] = new BlockId.ShuffleData(0, map, 0);
      node.caller()
          .commit(
              outputs[map],
              partitions,
              node.caller()
                  .spill(
                      Collections.nCopies(partitions, text(map, blockBytes))
                          .toArray(String[]::new)));
    }
    return outputs;
  }

  private static List<String> expected(
      BlockId.ShuffleData[] outputs, int partitions, int blockBytes) {
    return Arrays.stream(outputs)
        .map(output -> text(output.map(), blockBytes).repeat(partitions))
        .toList();
  }

  private static String text(int map, int bytes) {
    return "%4d ".formatted(map).repeat(bytes / 5);
  }
}
