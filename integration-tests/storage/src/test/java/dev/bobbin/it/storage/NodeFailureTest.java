package dev.bobbin.it.storage;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.NodeUpload;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes that restart, go away or are cut off, as the BlockManagers of an application see it. */
class NodeFailureTest {
  private static final Shuffle<Long, Long> SHUFFLE = Shuffle.of(1, 8, Codecs.LONG, Codecs.LONG);
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final byte[] BYTES = randomBytes(12 << 20, 1);
  private static final int RECORDS = 40_000;

  @RegisterExtension
  final LocalApplication application = new LocalApplication(Map.of("bobbin.node.timeout", "4s"));

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFetchResumesAfterEachRestartWithEveryRecordOnce(boolean merged) {
    int maps = merged ? 32 : 4;
    int records = merged ? RECORDS / 8 : RECORDS;
    application.conf.set("bobbin.service.merge-rate", merged ? "1g" : "0");
    Executor writer = application.executor(1);
    application.writeMaps(
        writer,
        SHUFFLE,
        maps,
        (out, map) -> keysOf(map, records).forEach(key -> out.write(key, key)));
    application.kill(writer);
    await().until(() -> !merged || application.fileNames(1).size() < maps);
    Executor reader = application.executor(2, 1 << 20);

    List<Long> read = new ArrayList<>();
    try (Records<Pair<Long, Long>> all =
        reader.blocks().reader(SHUFFLE, 0).partitions(0, 8).records()) {
      while (all.hasNext()) {
        read.add(all.next().key());
        if (read.size() % (RECORDS + 1) == 0) {
          restart(1);
        }
      }
    }

    assertThat(read.stream().sorted().toList())
        .isEqualTo(
            IntStream.range(0, maps)
                .boxed()
                .flatMap(map -> keysOf(map, records).boxed())
                .sorted()
                .toList());
    assertThat(reader.count(Counter.NODE_RETRIES)).isPositive();
    assertThat(application.master().state().missingMaps(1).isEmpty()).isTrue();
  }

  @Test
  void aPutAndAGetResumeAfterARestart() throws IOException {
    Executor executor = application.executor(1);
    int half = BYTES.length / 2;
    InputStream restarting =
        new ByteArrayInputStream(BYTES, half, half) {
          @Override
          public synchronized int read(byte[] target, int offset, int length) {
            if (pos == half) {
              restart(1);
            }
            return super.read(target, offset, length);
          }
        };
    executor
        .blocks()
        .putBytes(
            BLOCK,
            StorageLevel.DISK_ONLY,
            new SequenceInputStream(new ByteArrayInputStream(BYTES, 0, half), restarting));

    Executor reader = application.executor(2);
    ByteArrayOutputStream read = new ByteArrayOutputStream();
    try (InputStream in = reader.blocks().getBytes(BLOCK).orElseThrow()) {
      read.write(in.readNBytes(100_000));
      restart(1);
      in.transferTo(read);
    }

    assertThat(Arrays.mismatch(read.toByteArray(), BYTES)).isEqualTo(-1);
    assertThat(reader.count(Counter.NODE_RETRIES)).isPositive();
    assertThat(application.fileNames()).containsExactly(BLOCK.name());
  }

  @Test
  void aMapThatHasSpilledCommitsAfterWaitingForItsNode() {
    Executor executor = application.executor(1, 1 << 20);
    CompletableFuture<?> back =
        CompletableFuture.runAsync(
            () -> {
              await()
                  .atMost(Duration.ofMinutes(1))
                  .until(() -> executor.count(Counter.NODE_RETRIES) > 1);
              application.restartNode(1, true);
            });
    application.writeMaps(
        executor,
        SHUFFLE,
        1,
        (out, map) -> {
          keysOf(0, 100_000).forEach(key -> out.write(key, key));
          assertThat(executor.count(Counter.SPILLS)).isPositive();
          application.stopNode(1);
        });
    back.join();
    assertThat(count(executor)).isEqualTo(100_000);
  }

  @Test
  void aNodeThatIsGoneIsLostAtOnceWithAllItHeldAndOneThatRestartsIsNot() {
    List<Executor> doomed = Stream.generate(() -> application.executor(1)).limit(3).toList();
    Executor survivor = application.executor(2);
    application.master().state().registerShuffle(SHUFFLE.id(), 4);
    for (int map = 0; map < 4; map++) {
      try (MapOutputWriter<Long, Long> writer =
          (map < 3 ? doomed.get(map) : survivor).blocks().writer(SHUFFLE, map, 0)) {
        writer.write(1L, 1L);
        writer.commit();
      }
    }
    put(doomed.get(0), StorageLevel.DISK_ONLY);
    application.stopNode(1);
    restart(2);

    assertThatThrownBy(() -> count(survivor)).isInstanceOf(DataLostException.class);

    assertThat(application.master().state().missingMaps(1).stream()).containsExactly(0, 1, 2);
    assertThat(application.master().state().locationsOf(BLOCK)).isEmpty();
    assertThat(application.master().state().members())
        .extracting(Member::id)
        .contains(survivor.id())
        .doesNotContainAnyElementsOf(doomed.stream().map(Executor::id).toList());
  }

  @Test
  void aNodeThatRestartsWithoutRecoveryIsANewStore() {
    Executor writer = application.executor(1);
    application.writeMaps(writer, SHUFFLE, 2, (out, map) -> out.write(1L, 1L));
    put(writer, StorageLevel.DISK_ONLY);
    NodeId old = application.node(1);
    application.stopNode(1);
    application.restartNode(1, false);
    Executor reader = application.executor(2);

    assertThatThrownBy(() -> count(reader)).isInstanceOf(DataLostException.class);

    assertThat(reader.count(Counter.NODE_RETRIES)).as("nobody waits for it").isLessThanOrEqualTo(1);
    assertThat(application.master().state().isLost(old)).isTrue();
    assertThat(reader.blocks().getBytes(BLOCK)).isEmpty();
    put(application.executor(1), StorageLevel.DISK_ONLY);
    assertThat(application.master().state().locationsOf(BLOCK))
        .containsExactly(new Location.Disk(application.node(1)));
  }

  @Test
  void aNodeThatWasLostIsEmptiedBeforeItIsUsedAgain() {
    put(application.executor(1), StorageLevel.DISK_ONLY);
    application.master().loseNode(application.node(1), "a test");

    Executor later = application.executor(1);

    assertThat(later.blocks().getBytes(BLOCK)).isEmpty();
    await().untilAsserted(application::assertHoldsNothing);
  }

  @Test
  void anExecutorThatWasLostAndStillRunsIsRefusedByTheMasterAndByItsNode() {
    Executor zombie = application.executor(1);
    application.master().lose(zombie.id());

    assertFailsWith(Status.FENCED, zombie.storage().reporter()::heartbeat);
    await()
        .untilAsserted(
            () ->
                assertFailsWith(
                    Status.FENCED,
                    () -> {
                      try (NodeUpload upload = zombie.storage().nodes().putBytes(BLOCK)) {
                        upload.finish(0);
                      }
                    }));
    assertThat(application.master().state().locationsOf(BLOCK)).isEmpty();
  }

  @Test
  void afterARemovalALostExecutorCannotPutAReplicaAnywhere() {
    Executor zombie = application.executor(1);
    Executor peer = application.executor(2);
    application.master().lose(zombie.id());
    restart(2);

    application.master().remove(BlockGroup.dataset(BLOCK.dataset()));

    Member member =
        application.master().state().members().stream()
            .filter(any -> any.id().equals(peer.id()))
            .findAny()
            .orElseThrow();
    for (Address target : List.of(member.node().address(), member.address())) {
      assertFailsWith(
          Status.FENCED,
          () -> {
            try (Upload upload =
                zombie
                    .storage()
                    .nodes()
                    .putReplica(target, BLOCK, StorageLevel.MEMORY_AND_DISK_2)) {
              upload.finish(0);
            }
          });
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY_2", "MEMORY_AND_DISK_SER_2", "DISK_ONLY_2"})
  void aReplicaThatWasLostIsRestoredButNotOnANodeThatIsDraining(StorageLevel level)
      throws IOException {
    Executor owner = application.executor(1);
    application.executor(2);
    put(owner, level);
    application.executor(3);
    application.master().state().setDraining(application.node(3), true);
    Executor last = application.executor(4);

    application.master().loseNode(application.node(1), "a test");
    application.kill(owner);

    await()
        .untilAsserted(
            () ->
                assertThat(application.master().state().locationsOf(BLOCK))
                    .extracting(Location::node)
                    .containsExactlyInAnyOrder(application.node(2), application.node(4)));
    try (InputStream in = last.blocks().getBytes(BLOCK).orElseThrow()) {
      assertThat(in.readAllBytes()).isEqualTo(Arrays.copyOf(BYTES, 100_000));
    }
  }

  private void restart(int node) {
    application.stopNode(node);
    application.restartNode(node, true);
  }

  private static void put(Executor executor, StorageLevel level) {
    assertThat(
            executor.blocks().putBytes(BLOCK, level, new ByteArrayInputStream(BYTES, 0, 100_000)))
        .isTrue();
  }

  private static long count(Executor reader) {
    try (Stream<?> records =
        reader.blocks().reader(SHUFFLE, 0).partitions(0, 8).records().stream()) {
      return records.count();
    }
  }

  private static LongStream keysOf(int map, int records) {
    return new Random(map).longs(records);
  }
}
