package dev.bobbin.it.storage;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.testing.Wire;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.FileUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bytes that change on a disk or on the wire. Compression is off, so only checksums can notice. */
class DamageTest {
  private static final Shuffle<Long, Long> SHUFFLE = Shuffle.of(1, 2, Codecs.LONG, Codecs.LONG);
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final List<Long> ROWS = new Random(1).longs(30_000).sorted().boxed().toList();

  /** A block's header and one whole frame. */
  private static final int FRAME_BOUNDARY = 28 + 12 + (64 << 10);

  enum Damage {
    ZEROED,
    EMPTIED,
    CUT,
    CUT_AT_A_FRAME,
    FLIPPED,
    DELETED;

    void doTo(Path file) throws IOException {
      byte[] bytes = Files.readAllBytes(file);
      switch (this) {
        case ZEROED -> Files.write(file, new byte[bytes.length]);
        case EMPTIED -> Files.write(file, new byte[0]);
        case CUT -> Files.write(file, Arrays.copyOf(bytes, bytes.length / 2));
        case CUT_AT_A_FRAME ->
            Files.write(file, Arrays.copyOf(bytes, Math.min(FRAME_BOUNDARY, bytes.length - 1)));
        case FLIPPED -> flipByte(file, bytes.length / 2);
        case DELETED -> Files.delete(file);
      }
    }
  }

  @RegisterExtension
  final LocalApplication application = new LocalApplication(Map.of("bobbin.compression", "NONE"));

  @ParameterizedTest
  @EnumSource
  void aDamagedCacheFileIsWithdrawnAndComputedAgain(Damage damage) throws IOException {
    Executor executor = application.executor(1);
    executor.blocks().putValues(BLOCK, StorageLevel.DISK_ONLY, Codecs.LONG, ROWS.iterator());
    damage.doTo(application.fileOf(BLOCK));
    AtomicInteger computed = new AtomicInteger();

    assertThat(
            readAsATask(
                () ->
                    executor
                        .blocks()
                        .getOrCompute(
                            BLOCK,
                            StorageLevel.DISK_ONLY,
                            Codecs.LONG,
                            () -> {
                              computed.incrementAndGet();
                              return ROWS.iterator();
                            })))
        .isEqualTo(ROWS);
    assertThat(computed).hasValue(1);
  }

  @ParameterizedTest
  @EnumSource
  void aDamagedCacheFileIsReadFromItsReplicaAndRestored(Damage damage) throws IOException {
    Executor executor = application.executor(1);
    application.executor(2);
    executor.blocks().putValues(BLOCK, StorageLevel.DISK_ONLY_2, Codecs.LONG, ROWS.iterator());
    damage.doTo(filesOn(1).get(0));
    // Making the replica left the file open, and so readable though deleted.
    application.stopNode(1);
    application.restartNode(1, true);

    assertThat(readAsATask(() -> executor.blocks().getValues(BLOCK, Codecs.LONG).orElseThrow()))
        .isEqualTo(ROWS);

    await()
        .until(
            () ->
                application
                        .master()
                        .state()
                        .counters()
                        .getOrDefault(Counter.REPLICAS_RESTORED.key(), 0L)
                    == 1);
    assertThat(application.master().state().locationsOf(BLOCK)).hasSize(2);
  }

  @ParameterizedTest
  @EnumSource
  void aDamagedDataFileCostsItsMapAlone(Damage damage) throws IOException {
    assertOnlyThatMapIsLost(damage, "shuffle_1_1_0.data");
  }

  @ParameterizedTest
  @EnumSource
  void aDamagedIndexCostsItsMapAlone(Damage damage) throws IOException {
    assertOnlyThatMapIsLost(damage, "shuffle_1_1_0.index");
  }

  private void assertOnlyThatMapIsLost(Damage damage, String file) throws IOException {
    Executor executor = application.executor(1);
    writeMaps(executor, 3);
    damage.doTo(application.fileOf(BlockId.parse(file)));

    assertThatThrownBy(() -> keys(executor)).isInstanceOf(DataLostException.class);

    assertThat(application.master().state().missingMaps(1).stream()).containsExactly(1);
    assertThat(executor.count(Counter.DAMAGED_ON_DISK)).isEqualTo(damage == Damage.DELETED ? 0 : 1);
    assertThat(executor.count(Counter.DAMAGED_ON_WIRE)).isZero();
  }

  @Test
  void aDiskThatVanishesCostsOnlyTheMapsOnIt() {
    Executor executor = application.executor(1);
    application.writeMaps(executor, SHUFFLE, 12, (out, map) -> out.write(1L, 1L));
    Path disk = application.localDirs(1).get(0);
    List<String> onIt = fileNamesUnder(disk);
    FileUtil.fullyDelete(disk.toFile());

    assertThatThrownBy(() -> keys(executor)).isInstanceOf(DataLostException.class);

    assertThat(application.master().state().missingMaps(1).stream())
        .hasSizeBetween(1, 11)
        .isEqualTo(
            IntStream.range(0, 12)
                .filter(map -> onIt.contains("shuffle_1_" + map + "_0.data"))
                .boxed()
                .toList());
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 15, 40, 100_000})
  void aByteThatFlipsOnItsWayToAReducerIsFetchedAgain(int offset) throws IOException {
    Wire wire = application.nodeOnWire(1);
    Executor executor = application.executor(1);
    writeMaps(executor, 1);
    wire.toClient.flipAfter(offset);

    assertThat(keys(executor)).isEqualTo(ROWS);

    assertThat(executor.count(Counter.DAMAGED_ON_WIRE) + executor.count(Counter.NODE_RETRIES))
        .isEqualTo(1);
    assertThat(executor.count(Counter.DAMAGED_ON_DISK)).isZero();
  }

  @Test
  void aByteThatFlipsOnItsWayToOrFromANodeIsSentAgain() throws IOException {
    Wire wire = application.nodeOnWire(1);
    Executor executor = application.executor(1);
    wire.toServer.flipAfter(100_000);
    executor.blocks().putValues(BLOCK, StorageLevel.DISK_ONLY, Codecs.LONG, ROWS.iterator());
    assertThat(executor.count(Counter.NODE_RETRIES)).isEqualTo(1);
    wire.toClient.flipAfter(100_000);

    assertThat(executor.blocks().getValues(BLOCK, Codecs.LONG).orElseThrow().stream().toList())
        .isEqualTo(ROWS);
    assertThat(executor.count(Counter.DAMAGED_ON_WIRE)).isEqualTo(1);
    assertThat(executor.count(Counter.DAMAGED_ON_DISK)).isZero();
  }

  @Test
  void aFetchThatIsCutAnywhereGivesEachRecordOnce() throws IOException {
    Wire wire = application.nodeOnWire(1);
    Executor executor = application.executor(1);
    writeMaps(executor, 3);
    List<Long> expected = keys(executor);
    for (int offset : new Random(2).ints(20, 0, 1_000_000).toArray()) {
      wire.toClient.cutAfter(offset);
      assertThat(keys(executor)).as("cut at %d", offset).isEqualTo(expected);
    }
    assertThat(executor.count(Counter.NODE_RETRIES)).isGreaterThanOrEqualTo(20);
  }

  /**
   * Damage in the middle of a block fails the read that meets it, and the next try finds a good
   * copy.
   */
  private static List<Long> readAsATask(Supplier<Records<Long>> open) {
    try (Records<Long> records = open.get()) {
      return records.stream().toList();
    } catch (DataLostException e) {
      return open.get().stream().toList();
    }
  }

  private List<Path> filesOn(int node) {
    return application.localDirs(node).stream()
        .flatMap(dir -> filesUnder(dir.resolve("bobbin")).stream())
        .toList();
  }

  private void writeMaps(Executor executor, int maps) {
    application.writeMaps(
        executor, SHUFFLE, maps, (out, map) -> ROWS.forEach(row -> out.write(row, row)));
  }

  private static List<Long> keys(Executor reader) {
    try (Records<Pair<Long, Long>> records =
        reader.blocks().reader(SHUFFLE, 0).partitions(0, 2).records()) {
      return records.stream().map(Pair::key).sorted().toList();
    }
  }
}
