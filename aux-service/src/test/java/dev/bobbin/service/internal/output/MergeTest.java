package dev.bobbin.service.internal.output;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.protocol.testing.Fixtures.openFilesUnder;
import static dev.bobbin.service.internal.Stores.namesStoredUnder;
import static dev.bobbin.service.internal.Stores.storedUnder;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.Stores;
import dev.bobbin.service.internal.front.bobbin.Fetches;
import dev.bobbin.service.internal.storage.NodeStorage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Merges by hand, one step at a time, and reads over a socket. */
class MergeTest {
  private static final int PARTITIONS = 600;
  private static final int MAPS = 20;
  private static final long MUCH_LATER = DAYS.toNanos(1);

  @TempDir Path folder;
  private final Secret secret = Secret.random();
  private final Transport transport = new Transport("test", 1, new Configuration(false));
  private final RpcClient client =
      new RpcClient(transport, Ids.container(1, 1, 2), secret, Duration.ofSeconds(30));
  private final Merger merger = new Merger(1, System::nanoTime);
  private final List<NodeStorage> opened = new ArrayList<>();
  private volatile ShuffleStore store;
  private final RpcServer server =
      new RpcServer(
          transport,
          "test",
          new InetSocketAddress(LOOPBACK, 0),
          ServerLimits.inContainer(2),
          Authenticator.forAttempt(
              Ids.container(1, 1, 1),
              secret,
              caller -> request -> Fetches.reply(store, request.getFetchShuffle())));

  @BeforeEach
  void commitMaps() throws IOException {
    merger.close();
    store = open(folder.resolve("node"));
    for (int map = 0; map < MAPS; map++) {
      commit(map, 0);
    }
  }

  @AfterEach
  void nothingIsLeftOpen() {
    client.close();
    server.close();
    transport.close();
    opened.forEach(NodeStorage::close);
    assertThat(openFilesUnder(folder)).isEmpty();
  }

  @Test
  void readersGetTheSameBytesBeforeDuringAndAfterAndTheOriginalsGo() throws IOException {
    long[] sizes = measure();
    assertReadsRight();
    AtomicInteger writes = new AtomicInteger();
    assertThat(
            merge(
                bytes -> {
                  writes.incrementAndGet();
                  assertReadsRight();
                }))
        .isTrue();
    assertThat(writes).hasValueGreaterThan(2);
    assertReadsRight();
    assertThat(measure()).isEqualTo(sizes);
    assertThat(namesStoredUnder(folder))
        .containsExactlyInAnyOrder("shuffle_1_0_600.data", "shuffle_1_0_600.index");
  }

  @Test
  void aFetchThatHasBegunCarriesOnAcrossTheMerge() throws IOException {
    int[] maps = IntStream.range(0, MAPS).toArray();
    try (Download stalled = fetch(0, PARTITIONS, 0, maps)) {
      assertThat(stalled.hasMore()).isTrue();
      merge(bytes -> {});
      assertHolds(stalled, 0, PARTITIONS, 0, maps);
    }
  }

  @Test
  void anAttemptThatWasNotAskedForIsNeverServed() throws IOException {
    for (int map = 0; map < MAPS; map += 3) {
      commit(map, 1);
    }
    merge(bytes -> {});
    assertReadsRight();
    assertReads(0, PARTITIONS, 1, 0, 3, 18);
    assertFailsWith(Status.NOT_FOUND, () -> assertReads(0, 1, 1, 0, 1));
  }

  @Test
  void theFirstCommitWinsAfterAMergeToo() throws IOException {
    merge(bytes -> {});
    long length =
        IntStream.range(0, PARTITIONS).map(partition -> block(4, 0, partition).length()).sum();
    assertThat(store.commit(new BlockId.ShuffleData(1, 4, 0), PARTITIONS, List.of(), "container"))
        .isEqualTo(length);
    assertReadsRight();
    assertThat(namesStoredUnder(folder)).hasSize(2);
  }

  @Test
  void anOutputThatIsRemovedDuringOrAfterTheMergeIsGoneAndTheFileGoesWithTheLast()
      throws IOException {
    // The first half of a removal happens during the merge, and the second half after it.
    merge(
        bytes ->
            assertThatCode(() -> store.catalog.remove(new BlockId.ShuffleData(1, 0, 0)))
                .doesNotThrowAnyException());
    store.originals.remove(new BlockId.ShuffleData(1, 0, 0), "container");
    for (int map = 1; map < MAPS; map++) {
      int gone = map - 1;
      assertFailsWith(Status.NOT_FOUND, () -> assertReads(0, 1, 0, gone));
      assertReads(0, 9, 0, IntStream.range(map, MAPS).toArray());
      store.remove(new BlockId.ShuffleData(1, map, 0));
    }
    assertThat(namesStoredUnder(folder)).isEmpty();
  }

  @Test
  void theOthersAreMergedAgainIfAMemberVanishesUnderTheMerge() {
    BlockId.ShuffleData loser = new BlockId.ShuffleData(1, 0, 0);
    merge(bytes -> store.remove(loser));
    assertThat(namesStoredUnder(folder)).hasSize(2 * (MAPS - 1));
    merge(bytes -> {});
    assertThat(namesStoredUnder(folder)).hasSize(2);
    assertReads(0, PARTITIONS, 0, IntStream.range(1, MAPS).toArray());
  }

  @Test
  void aShuffleThatIsRemovedDuringItsMergeLeavesNothing() {
    int permits = merger.permits.availablePermits();
    merge(bytes -> store.remove(1));
    assertThat(namesStoredUnder(folder)).isEmpty();
    assertThat(merger.permits.availablePermits()).isEqualTo(permits + MAPS);
  }

  @Test
  void aDamagedTableLosesTheWholeMergedOutputAndNeverReadsAsData() throws IOException {
    merge(bytes -> {});
    Path data =
        storedUnder(folder).stream()
            .filter(file -> file.toString().endsWith(".data"))
            .findAny()
            .orElseThrow();
    // Past the file's header and the list of members.
    flipByte(data, 28 + 12 + 16 * MAPS + 5);
    assertFailsWith(Status.NOT_FOUND, () -> assertReads(1, 2, 0, 1, 2))
        .hasMessageContaining("damaged");
    assertThat(namesStoredUnder(folder)).isEmpty();
  }

  @Test
  void aDamagedOriginalStopsTheMergeAndCostsNoOther() throws IOException {
    flipByte(
        storedUnder(folder).stream()
            .filter(file -> file.endsWith("shuffle_1_7_0.index"))
            .findAny()
            .orElseThrow(),
        40);
    merge(bytes -> {});
    assertThat(namesStoredUnder(folder)).hasSize(2 * MAPS);
    assertReads(0, PARTITIONS, 0, 6, 8);
  }

  @Test
  void anOriginalThatCannotBeOpenedStopsTheMergeAndCostsNoOther() throws IOException {
    Path data =
        storedUnder(folder).stream()
            .filter(file -> file.endsWith("shuffle_1_7_0.data"))
            .findAny()
            .orElseThrow();
    Files.delete(data);
    Files.createDirectory(data);
    assertThat(merge(bytes -> {})).isTrue();
    assertThat(namesStoredUnder(folder)).hasSize(2 * MAPS - 1);
    assertReads(0, PARTITIONS, 0, 6, 8);
  }

  @Test
  void aBatchWaitsUntilItIsFullOrTheShuffleIsQuietAndLargeBlocksAreLeftAlone() {
    MergeCatalog catalog = new MergeCatalog(merger.permits);
    for (int map = 0; map < 300; map++) {
      catalog.offer(new BlockId.ShuffleData(1, map, 0), 100, 100 << 10, 0);
      catalog.offer(new BlockId.ShuffleData(2, map, 0), 100, 100 << 16, 0);
    }
    assertThat(catalog.nextBatch(0).map(MergedOutput::size)).contains(256);
    assertThat(catalog.nextBatch(0)).isEmpty();
    assertThat(catalog.nextBatch(MUCH_LATER).map(MergedOutput::size)).contains(44);
    assertThat(catalog.nextBatch(MUCH_LATER)).isEmpty();
  }

  private ShuffleStore open(Path localDir) throws IOException {
    NodeStorage storage = Stores.storage(localDir, 1 << 20);
    opened.add(storage);
    return new ShuffleStore(storage.open("application", "1"), merger);
  }

  private boolean merge(IntConsumer atEachWrite) {
    return store.mergeOnce(System.nanoTime() + MUCH_LATER, atEachWrite);
  }

  /** Some blocks are empty, some maps wholly so, and a few blocks are larger than any buffer. */
  private static String block(int map, int attempt, int partition) {
    int repeats =
        map == 5 || (map + partition) % 4 == 0 || partition == 300
            ? 0
            : partition == 511 && map < 3 ? 70_000 : partition % 7;
    return (map + "." + attempt + ":" + partition + " ").repeat(repeats);
  }

  private void commit(int map, int attempt) throws IOException {
    BlockId spill =
        Stores.spill(
            store.originals,
            IntStream.range(0, PARTITIONS)
                .mapToObj(partition -> block(map, attempt, partition).getBytes(US_ASCII))
                .toList());
    store.commit(new BlockId.ShuffleData(1, map, attempt), PARTITIONS, List.of(spill), "container");
  }

  private long[] measure() throws IOException {
    return store.measure(
        new RequestedOutputs(1, List.of(1, 5, 9), List.of(0, 0, 0), 3), PARTITIONS);
  }

  private void assertReadsRight() {
    Random random = new Random(1);
    assertReads(0, PARTITIONS, 0, IntStream.range(0, MAPS).toArray());
    for (int start : List.of(0, 299, 300, 510, 511, PARTITIONS - 3)) {
      for (int count = 1; count <= 3; count++) {
        assertReads(
            start,
            start + count,
            0,
            IntStream.range(0, MAPS).filter(map -> random.nextInt(3) > 0).toArray());
      }
    }
  }

  private void assertReads(int start, int end, int attempt, int... maps) {
    try (Download answer = fetch(start, end, attempt, maps)) {
      assertHolds(answer, start, end, attempt, maps);
    }
  }

  private Download fetch(int start, int end, int attempt, int... maps) {
    FetchShuffle.Builder fetch =
        FetchShuffle.newBuilder()
            .setShuffle(1)
            .setPartitions(PARTITIONS)
            .setStartPartition(start)
            .setEndPartition(end);
    Arrays.stream(maps).forEach(map -> fetch.addMaps(map).addAttempts(attempt));
    return client.download(
        new Address(LOOPBACK, server.port()),
        Request.newBuilder().setFetchShuffle(fetch),
        64 << 10);
  }

  private static void assertHolds(Download answer, int start, int end, int attempt, int... maps) {
    Map<Integer, Integer> reached =
        Arrays.stream(maps).boxed().collect(toMap(map -> map, map -> start));
    Queue<SegmentHeader> announced = new ArrayDeque<>();
    try {
      while (answer.hasMore()) {
        SegmentHeader last = SegmentHeader.read(answer);
        announced.add(last);
        for (SegmentHeader header; !last.moreFollow() && (header = announced.poll()) != null; ) {
          int map = header.map();
          assertThat(reached.put(map, header.end())).isEqualTo(header.start());
          assertThat(new String(answer.readNBytes((int) header.length()), US_ASCII))
              .isEqualTo(
                  IntStream.range(header.start(), header.end())
                      .mapToObj(partition -> block(map, attempt, partition))
                      .collect(joining()));
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    assertThat(announced).isEmpty();
    assertThat(reached.values()).containsOnly(end);
  }
}
