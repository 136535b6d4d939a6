package dev.bobbin.it.storage;

import static dev.bobbin.block.StorageLevel.MEMORY_ONLY;
import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Records;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BroadcastTest {
  private static final int PIECE = 4 << 20;

  @RegisterExtension final LocalApplication application = new LocalApplication();

  /** What precedes a value of this size takes twelve bytes. */
  @ParameterizedTest
  @CsvSource({"0, 1", PIECE - 13 + ", 1", PIECE - 12 + ", 2", 2 * PIECE + ", 3"})
  void aValueArrivesInPiecesAndIsDecodedOnce(int size, int pieces) {
    byte[] value = randomBytes(size, 1);
    application.master().blockManager().putBroadcast(7, value, Codecs.BYTES);
    Executor executor = application.executor(1);
    byte[] copy = executor.blocks().getBroadcast(7, Codecs.BYTES);
    assertThat(copy).isEqualTo(value).isSameAs(executor.blocks().getBroadcast(7, Codecs.BYTES));
    assertThat(application.fileNames(1)).hasSize(pieces);
  }

  @Test
  void aBroadcastThatWasRemovedIsGoneEverywhere() {
    application.master().blockManager().putBroadcast(7, "value", Codecs.STRING);
    Executor executor = application.executor(1);
    executor.blocks().getBroadcast(7, Codecs.STRING);
    application.master().remove(BlockGroup.broadcast(7));
    assertThat(application.fileNames()).isEmpty();
    assertThatThrownBy(() -> executor.blocks().getBroadcast(7, Codecs.STRING))
        .isInstanceOf(DataLostException.class);
  }

  @Test
  void aDamagedPieceIsFetchedFromAnotherSource() throws IOException {
    application.master().blockManager().putBroadcast(7, "value", Codecs.STRING);
    application.executor(1).blocks().getBroadcast(7, Codecs.STRING);
    Path piece = application.fileOf(new BlockId.BroadcastPiece(7, 0));
    flipByte(piece, Files.size(piece) - 1);
    assertThat(application.executor(2).blocks().getBroadcast(7, Codecs.STRING)).isEqualTo("value");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void itSpreadsBetweenPeersAndReachesEachNodeOnce(int executorsPerNode) {
    byte[] value = randomBytes(3 * PIECE + 5, 1);
    application.master().blockManager().putBroadcast(7, value, Codecs.BYTES);
    List<Executor> executors =
        IntStream.range(0, 8)
            .mapToObj(number -> application.executor(1 + number / executorsPerNode))
            .toList();
    inParallel(
        8,
        number ->
            assertThat(
                    Arrays.equals(
                        executors.get(number).blocks().getBroadcast(7, Codecs.BYTES), value))
                .isTrue());
    assertThat(application.master().storage().counters().get(Counter.PEER_BYTES_SENT))
        .isBetween((long) value.length, 2L * value.length);
    assertThat(
            executors.stream()
                .collect(
                    groupingBy(
                        executor -> executor.environment().node(),
                        summingLong(executor -> executor.count(Counter.BROADCAST_BYTES_REMOTE))))
                .values())
        .allMatch(bytes -> bytes >= value.length && bytes <= 1.5 * value.length);
  }

  @Test
  void piecesOnANodeServeAnExecutorThatStartsLater() {
    application.master().blockManager().putBroadcast(7, "value", Codecs.STRING);
    Executor early = application.executor(1);
    early.blocks().getBroadcast(7, Codecs.STRING);
    application.kill(early);
    Executor late = application.executor(1);
    assertThat(late.blocks().getBroadcast(7, Codecs.STRING)).isEqualTo("value");
    assertThat(late.count(Counter.BROADCAST_BYTES_REMOTE)).isZero();
  }

  @Test
  void aHundredThatFailAtTheirThirdPieceAndAHundredThatAreRemovedLeaveNothing() {
    byte[] value = new byte[2 * PIECE + 100_000];
    Codec<byte[]> failing =
        Codecs.converted(
            Codecs.pair(Codecs.BYTES, Codecs.STRING),
            bytes -> new Pair<>(bytes, "\ud83d"),
            Pair::key);
    Executor reader = application.executor(1);
    // Without room in memory, this one's pieces go to its node.
    List<BlockManager> writers =
        List.of(application.master().blockManager(), application.executor(2, 64 << 10).blocks());
    for (int id = 0; id < 100; id++) {
      int broken = 100 + id;
      BlockManager writer = writers.get(id % 2);
      assertThatThrownBy(() -> writer.putBroadcast(broken, value, failing))
          .hasMessageContaining("surrogate");
      writer.putBroadcast(id, value, Codecs.BYTES);
      assertThat(reader.blocks().getBroadcast(id, Codecs.BYTES)).hasSameSizeAs(value);
      application.master().remove(BlockGroup.broadcast(id));
    }
    application.assertHoldsNothing();
  }

  @Test
  void tasksUnderMemoryPressureShareOneCopy() {
    application.master().blockManager().putBroadcast(7, randomBytes(PIECE, 1), Codecs.BYTES);
    Executor executor = application.executor(1, 3 * PIECE);

    Set<byte[]> copies =
        Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
    inParallel(
        8,
        thread -> {
          for (int round = 0; round < 5; round++) {
            copies.add(executor.blocks().getBroadcast(7, Codecs.BYTES));
            executor
                .blocks()
                .putValues(
                    new BlockId.Partition(thread, round),
                    MEMORY_ONLY,
                    Codecs.BYTES,
                    Stream.generate(() -> new byte[100_000]).limit(70).iterator())
                .ifPresent(Records::close);
          }
        });
    assertThat(copies).hasSize(1);
    assertThat(executor.count(Counter.EVICTIONS)).isPositive();
  }
}
