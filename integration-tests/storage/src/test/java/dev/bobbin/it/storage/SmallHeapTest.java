package dev.bobbin.it.storage;

import static dev.bobbin.block.StorageLevel.DISK_ONLY;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.LocateShuffle;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Master, nodes and executors all share this JVM, and so its 64 MB of heap and of direct memory.
 */
@Tag("small-heap")
class SmallHeapTest {
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final byte[] NOISE = randomBytes(100_003, 1);

  @RegisterExtension final LocalApplication application = new LocalApplication();

  @BeforeAll
  static void theHeapIsSmall() {
    assertThat(Runtime.getRuntime().maxMemory()).isLessThanOrEqualTo(64 << 20);
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_AND_DISK_2", "OFF_HEAP_2"})
  void aBlockLargerThanTheHeapIsPutReplicatedAndFetched(StorageLevel level) throws IOException {
    streamBlock(level, 150 << 20);
  }

  @Tag("heavy")
  @ParameterizedTest
  @ValueSource(longs = {(1L << 31) - 1, 1L << 31, (1L << 31) + 1, 5L << 29})
  void blocksAroundAndPastTwoGibibytesArePutReplicatedAndFetched(long size) throws IOException {
    streamBlock(StorageLevel.MEMORY_AND_DISK_SER_2, size);
  }

  private void streamBlock(StorageLevel level, long size) throws IOException {
    Executor owner = application.executor(1, 12 << 20);
    application.executor(2, 12 << 20);
    CheckedInputStream source = new CheckedInputStream(noise(size), new CRC32C());
    assertThat(owner.blocks().putBytes(BLOCK, level, source)).isTrue();
    for (boolean fromReplica : List.of(false, true)) {
      // An executor is lost with its node.
      Executor reader = application.executor(fromReplica ? 3 : 1, 4 << 20);
      if (fromReplica) {
        application.stopNode(1);
      }
      try (CheckedInputStream copy =
          new CheckedInputStream(reader.blocks().getBytes(BLOCK).orElseThrow(), new CRC32C())) {
        assertThat(copy.transferTo(OutputStream.nullOutputStream())).isEqualTo(size);
        assertThat(copy.getChecksum().getValue()).isEqualTo(source.getChecksum().getValue());
      }
    }
  }

  @Test
  void aPartitionFarLargerThanTheRestIsReadWithinTheBudget() {
    readSkewed(2, 8 << 20);
  }

  @Tag("heavy")
  @Test
  void aPartitionOfGigabytesIsReadWithinTheBudget() {
    readSkewed(30, 48 << 20);
  }

  private void readSkewed(int maps, long budget) {
    Shuffle<Integer, byte[]> shuffle = Shuffle.of(1, 3000, Codecs.INT, Codecs.BYTES);
    int recordsInLarge = 80_000;
    Executor executor = application.executor(1, budget);
    application.writeMaps(
        executor,
        shuffle,
        maps,
        (out, map) -> {
          for (int i = 0; i < 2999 + recordsInLarge; i++) {
            int from = i * 1000 % 99_000;
            out.write(i < 3000 ? i : 1234, i, Arrays.copyOfRange(NOISE, from, from + 1000));
          }
        });
    ShuffleReader<Integer, byte[]> all = executor.blocks().reader(shuffle, 0).partitions(0, 3000);
    for (boolean sorted : List.of(false, true)) {
      long sum = 0;
      for (Pair<Integer, byte[]> record : sorted ? all.sorted() : all.records()) {
        sum += record.key() + record.value().length;
        assertThat(executor.storage().memory().budget().use().getTasks())
            .isLessThanOrEqualTo(budget);
      }
      assertThat(sum).isEqualTo(maps * LongStream.range(1000, 3999 + recordsInLarge).sum());
    }
  }

  @Test
  void blocksThatAreOpenAtOnceWaitOnTheHeapAndNotInDirectMemory() {
    Executor executor = application.executor(1, 32 << 20);
    executor.blocks().putBytes(BLOCK, DISK_ONLY, noise(2 << 20));
    List<InputStream> open =
        Stream.generate(() -> executor.blocks().getBytes(BLOCK).orElseThrow()).limit(24).toList();
    await()
        .during(Duration.ofMillis(300))
        .until(() -> executor.storage().transport().buffersInUse() < 200);
    open.forEach(
        block ->
            assertThat(Io.call(() -> block.transferTo(OutputStream.nullOutputStream())))
                .isEqualTo(2 << 20));
  }

  @Test
  void fiveHundredLookUpsAtOnceEachGetOneVersionOfFiftyThousandLocations() {
    int maps = 50_000;
    MasterState state = application.master().state();
    state.registerShuffle(1, maps);
    IntStream.range(0, maps).forEach(map -> move(state, map, 0));
    List<RpcClient> clients =
        Stream.generate(() -> application.clientOf(application.executor(1, 1 << 20)))
            .limit(5)
            .toList();
    List<Download> answers = new ArrayList<>();
    for (int caller = 0; caller < 500; caller++) {
      if (caller % 50 == 49) {
        // Lets the callers so far start on the old version.
        answers.forEach(Download::hasMore);
        move(state, 7, 1 + caller / 50);
      }
      answers.add(
          clients
              .get(caller % 5)
              .download(
                  application.master().address(),
                  Request.newBuilder().setLocateShuffle(LocateShuffle.newBuilder().setShuffle(1)),
                  8 << 10));
    }
    for (int caller = 0; caller < 500; caller++) {
      try (Download answer = answers.get(caller)) {
        List<NodeOutputs> nodes =
            EncodedLocations.decode(Io.call(answer::readAllBytes)).getNodesList();
        assertThat(nodes.stream().mapToInt(NodeOutputs::getMapsCount).sum()).isEqualTo(maps);
        int version = (caller + 1) / 50;
        assertThat(
                nodes.stream()
                    .filter(node -> node.getMapsList().contains(7))
                    .map(
                        node ->
                            node.getNode().getHost()
                                + "/"
                                + node.getAttempts(node.getMapsList().indexOf(7))))
            .containsExactly("host" + (7 + version) + "/" + version);
      }
    }
  }

  private static void move(MasterState state, int map, int attempt) {
    state.withdraw(1, map);
    state.commit(
        new NodeId(new Address("host" + (map + attempt) % 1000, 7347)),
        MapOutput.newBuilder().setShuffle(1).setMap(map).setAttempt(attempt).build());
  }

  /** Bytes that do not compress, and that differ with their position. */
  private static InputStream noise(long size) {
    return new BulkInputStream() {
      private long position;

      @Override
      protected int readSome(byte[] target, int offset, int length) {
        int from = (int) (position % NOISE.length);
        int count = (int) Math.min(size - position, Math.min(length, NOISE.length - from));
        System.arraycopy(NOISE, from, target, offset, count);
        target[offset] ^= (byte) (position >> 17);
        position += count;
        return count == 0 ? -1 : count;
      }
    };
  }
}
