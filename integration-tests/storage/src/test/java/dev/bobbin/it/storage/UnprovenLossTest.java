package dev.bobbin.it.storage;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.block.StorageException.Reason;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.DescribeNode;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.testing.Wire;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Reads and removals that fail although the data is whole. */
class UnprovenLossTest {
  private static final Shuffle<Long, Long> SHUFFLE = Shuffle.of(1, 1, Codecs.LONG, Codecs.LONG);
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final List<Long> ROWS = List.of(1L, 2L, 3L);

  @RegisterExtension
  final LocalApplication application = new LocalApplication(Map.of("bobbin.node.timeout", "3s"));

  /** Puts a link to itself in a file's place, so that every access fails, even for root. */
  private record Unreadable(Path file, Path aside) implements AutoCloseable {
    static Unreadable make(Path file) throws IOException {
      Path aside = Files.move(file, file.resolveSibling(file.getFileName() + ".aside"));
      return new Unreadable(Files.createSymbolicLink(file, file), aside);
    }

    @Override
    public void close() throws IOException {
      assertThat(file).as("what the service must not delete").isSymbolicLink();
      if (Files.isDirectory(aside)) {
        Files.delete(file);
      }
      Files.move(aside, file, StandardCopyOption.ATOMIC_MOVE);
    }
  }

  @Test
  void readsOutlastAnIoErrorThatPasses() throws IOException {
    Executor executor = write(application.executor(1));

    assertThat(outlasting(executor, BLOCK, () -> get(executor))).isEqualTo(ROWS);
    assertThat(outlasting(executor, output(1), () -> reduce(executor))).containsExactly(0L, 1L, 2L);
  }

  private <T> T outlasting(Executor reader, BlockId block, Supplier<T> read) throws IOException {
    long before = reader.count(Counter.NODE_RETRIES);
    CompletableFuture<T> result;
    try (Unreadable file = Unreadable.make(application.fileOf(block))) {
      result = CompletableFuture.supplyAsync(read);
      await()
          .pollInterval(Duration.ofMillis(10))
          .until(() -> reader.count(Counter.NODE_RETRIES) > before + 3);
    }
    return result.join();
  }

  @Test
  void aBlockThatStaysUnreadableFailsAGetAndIsKept() throws IOException {
    Executor executor = write(application.executor(1));

    try (Unreadable file = Unreadable.make(application.fileOf(BLOCK))) {
      assertFailsWithoutLoss(Reason.IO_ERROR, () -> get(executor));
    }

    assertThat(get(executor)).isEqualTo(ROWS);
  }

  @Test
  void aBlockThatStaysUnreadableIsReadFromItsReplica() throws IOException {
    Executor executor = application.executor(1);
    application.executor(2);
    executor.blocks().putValues(BLOCK, StorageLevel.DISK_ONLY_2, Codecs.LONG, ROWS.iterator());
    // Making the replica left the file open.
    application.stopNode(1);
    application.restartNode(1, true);
    Path nearest =
        filesUnder(application.localDirs(1).get(0).getParent()).stream()
            .filter(file -> file.endsWith(BLOCK.name()))
            .findAny()
            .orElseThrow();

    try (Unreadable file = Unreadable.make(nearest)) {
      assertThat(get(executor)).isEqualTo(ROWS);
    }

    assertThat(application.master().state().locationsOf(BLOCK)).hasSize(2);
  }

  @Test
  void aBlockThatStaysUnreadableIsComputedElsewhereByAReaderThatCan() throws IOException {
    write(application.executor(1));
    Executor reader = application.executor(2);

    try (Unreadable file = Unreadable.make(application.fileOf(BLOCK))) {
      assertThat(getOrCompute(reader)).isEqualTo(ROWS);
    }

    assertThat(application.master().state().locationsOf(BLOCK))
        .containsExactly(new Location.Disk(application.node(2)));
  }

  @Test
  void mapsThatStayUnreadableAreWithdrawnTogetherAndKept() throws IOException {
    Executor executor = write(application.executor(1));

    try (Unreadable first = Unreadable.make(application.fileOf(output(0)));
        Unreadable last = Unreadable.make(application.fileOf(output(2)))) {
      assertThatThrownBy(() -> reduce(executor))
          .isInstanceOfSatisfying(
              DataLostException.class,
              lost -> assertThat(lost.reason()).isEqualTo(Reason.IO_ERROR));
    }

    assertThat(application.master().state().missingMaps(1).stream()).containsExactly(0, 2);
  }

  @Test
  void mapsOnADiskThatHangsAreWithdrawnAndTheirNodeIsKept() throws Exception {
    application.conf.set("bobbin.service.disk-threads", "8");
    application.conf.set("bobbin.network.timeout", "2s");
    Executor executor = write(application.executor(1));
    Path file = application.fileOf(output(1));
    Path aside = Files.move(file, file.resolveSibling("aside"));
    // Opening a pipe blocks until it has a writer.
    assertThat(new ProcessBuilder("mkfifo", file.toString()).start().waitFor()).isZero();

    try {
      assertThatThrownBy(() -> reduce(executor)).isInstanceOf(DataLostException.class);
    } finally {
      try (RandomAccessFile writer = new RandomAccessFile(file.toFile(), "rw")) {
        Files.move(aside, file, StandardCopyOption.ATOMIC_MOVE);
      }
    }

    assertThat(application.master().state().missingMaps(1).get(1)).isTrue();
    assertThat(get(executor)).isEqualTo(ROWS);
  }

  @Test
  void aMissingMapDoesNotTakeOneWithItThatIsUnreadableJustThen() throws IOException {
    Executor executor = write(application.executor(1));
    Files.delete(application.fileOf(output(0)));

    try (Unreadable file = Unreadable.make(application.fileOf(output(2)))) {
      assertThatThrownBy(() -> reduce(executor))
          .isInstanceOfSatisfying(
              DataLostException.class, lost -> assertThat(lost.reason()).isEqualTo(Reason.MISSING));
    }

    assertThat(application.master().state().missingMaps(1).stream()).containsExactly(0);
  }

  @Test
  void aReaderThatAloneCannotReachANodeWithdrawsNothing() throws IOException {
    Wire wire = application.nodeOnWire(1);
    Executor writer = write(application.executor(1));
    writer.blocks().putBroadcast(7, "value", Codecs.STRING);
    writer.blocks().close();
    NodeId node = application.node(1);
    application
        .master()
        .client()
        .call(
            node.address(),
            Request.newBuilder().setDescribeNode(DescribeNode.getDefaultInstance()));
    assertThat(application.master().blockManager().partitionBytes(SHUFFLE)[0]).isPositive();
    wire.refuseNewConnections();
    Executor cutOff = application.executor(2);

    List<ThrowingCallable> reads =
        List.of(
            () -> reduce(cutOff),
            () -> cutOff.blocks().partitionBytes(SHUFFLE),
            () -> get(cutOff),
            () -> getOrCompute(cutOff),
            () -> cutOff.blocks().getBroadcast(7, Codecs.STRING));
    inParallel(reads.size(), read -> assertFailsWithoutLoss(Reason.UNREACHABLE, reads.get(read)));

    assertThat(application.master().state().missingMaps(1).isEmpty()).isTrue();
    assertThat(application.master().state().locationsOf(BLOCK))
        .containsExactly(new Location.Disk(node));
    assertThat(application.master().blockManager().getBroadcast(7, Codecs.STRING))
        .isEqualTo("value");
  }

  @Test
  void aNodeThatCannotRemoveAGroupKeepsItsOtherBlocksAndItsExecutors() throws IOException {
    Executor executor = write(application.executor(1));
    Path attempt = application.fileOf(BLOCK).getParent().getParent();

    // Folders are not listed through a link, so the link has to be further up.
    try (Unreadable folder = Unreadable.make(attempt.getParent())) {
      assertFailsWithoutLoss(
          Reason.IO_ERROR, () -> application.master().removeOrThrow(BlockGroup.shuffle(1)));
    }
    application.master().removeOrThrow(BlockGroup.shuffle(1));

    assertThat(get(executor)).isEqualTo(ROWS);
    assertThat(application.fileNames()).containsExactly(BLOCK.name());
  }

  @Test
  void aRemovalOnAnInterruptedThreadGivesUpNoNode() {
    Executor executor = write(application.executor(1));

    Thread.currentThread().interrupt();
    application.master().remove(BlockGroup.shuffle(1));

    assertThat(Thread.interrupted()).isTrue();
    assertThat(get(executor)).isEqualTo(ROWS);
    assertThat(application.fileNames()).containsExactly(BLOCK.name());
  }

  @Test
  void aCallerCanTellAQuotaFromFencing() {
    application.conf.set("bobbin.service.application-quota", "1m");
    Executor executor = application.executor(1);

    assertFailsWithoutLoss(
        Reason.QUOTA_EXCEEDED,
        () ->
            executor
                .blocks()
                .putBytes(
                    BLOCK,
                    StorageLevel.DISK_ONLY,
                    new ByteArrayInputStream(randomBytes(2 << 20, 1))));
    application.master().lose(executor.id());
    assertFailsWithoutLoss(Reason.FENCED, () -> get(executor));
  }

  private static void assertFailsWithoutLoss(Reason reason, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isNotInstanceOf(DataLostException.class)
        .isInstanceOfSatisfying(
            StorageException.class, failure -> assertThat(failure.reason()).isEqualTo(reason));
  }

  private Executor write(Executor executor) {
    executor.blocks().putValues(BLOCK, StorageLevel.DISK_ONLY, Codecs.LONG, ROWS.iterator());
    application.writeMaps(executor, SHUFFLE, 3, (out, map) -> out.write((long) map, 0L));
    return executor;
  }

  private static BlockId output(int map) {
    return new BlockId.ShuffleData(SHUFFLE.id(), map, 0);
  }

  private static List<Long> get(Executor reader) {
    return reader.blocks().getValues(BLOCK, Codecs.LONG).orElseThrow().stream().toList();
  }

  private static List<Long> getOrCompute(Executor reader) {
    return reader
        .blocks()
        .getOrCompute(BLOCK, StorageLevel.DISK_ONLY, Codecs.LONG, ROWS::iterator)
        .stream()
        .toList();
  }

  private static List<Long> reduce(Executor reader) {
    try (Records<Pair<Long, Long>> records = reader.blocks().reader(SHUFFLE, 0).records()) {
      return records.stream().map(Pair::key).sorted().toList();
    }
  }
}
