package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static dev.bobbin.sparktests.ExecutorFiles.joined;
import static dev.bobbin.sparktests.ExecutorFiles.nameOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.network.shuffle.protocol.OpenBlocks;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What Spark's client may expect of any server. Spark's own has to pass too. */
@ParameterizedClass(name = "{0} {1}")
@MethodSource("servers")
class ProtocolIT {
  /** Around the sizes at which buffers, segments and sendfile change. */
  private static final int[] SIZES = {1, 1000, 32_752, 32_768, 70_000, 5, 3 << 20, 17};

  private static Node node;
  private static Client client;

  @Parameter(0)
  String server;

  @Parameter(1)
  Mode mode;

  private ExecutorFiles executor;

  static Stream<Arguments> servers() {
    return Stream.of("Bobbin", "Spark")
        .flatMap(server -> Arrays.stream(Mode.values()).map(mode -> Arguments.of(server, mode)));
  }

  @BeforeParameterizedClassInvocation
  static void start(String server, Mode mode) throws IOException {
    node = server.equals("Bobbin") ? new BobbinNode(mode.settings) : new StockNode(mode.settings);
    client = node.client(mode.settings);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    node.close();
  }

  @BeforeEach
  void register() throws Exception {
    executor = node.register(client);
  }

  static String[] blocksOf(long map, int count) {
    return IntStream.range(0, count)
        .mapToObj(reducer -> "shuffle_0_" + map + "_" + reducer)
        .toArray(String[]::new);
  }

  @Test
  void blocksComeMapByMap() throws IOException {
    long largeId = 1L << 40;
    List<byte[]> first = executor.writeMap(largeId, SIZES);
    List<byte[]> second = executor.writeMap(7, 10, 20, 30);
    assertThat(client.fetch(executor, blocksOf(largeId, SIZES.length)))
        .containsExactlyElementsOf(first);
    assertThat(
            client.fetch(executor, "shuffle_0_7_0", "shuffle_0_7_2", "shuffle_0_" + largeId + "_1"))
        .containsExactly(second.get(0), second.get(2), first.get(1));
  }

  @Test
  void aBatchIsOneBlockHoweverManyPartitionsThereAre() throws IOException {
    List<byte[]> many =
        executor.writeMap(1, IntStream.range(0, 1500).map(reducer -> reducer % 7).toArray());
    List<byte[]> few = executor.writeMap(2, 10, 0, 30);
    assertThat(client.fetch(executor, "shuffle_0_1_500_1500", "shuffle_0_2_0_3"))
        .containsExactly(joined(many.subList(500, 1500)), joined(few));
  }

  @Test
  void theOldProtocolNamesItsBlocks() throws IOException {
    List<byte[]> blocks = executor.writeMap(1, 10, 20, 30);
    Client old = node.client(mode.with("spark.shuffle.useOldFetchProtocol", "true"));
    assertThat(old.fetch(executor, blocksOf(1, 3))).containsExactlyElementsOf(blocks);
  }

  @Test
  void blocksStreamToDisk(@TempDir Path folder) throws IOException {
    List<byte[]> blocks = executor.writeMap(1, SIZES);
    assertThat(client.fetchThroughDisk(executor, folder, blocksOf(1, SIZES.length)))
        .containsExactlyElementsOf(blocks);
    assertThatThrownBy(() -> client.fetchThroughDisk(executor, folder, "shuffle_0_2_0"))
        .hasStackTraceContaining("shuffle_0_2_0");
  }

  @Test
  void aCachedBlockIsItsWholeFile() throws IOException {
    byte[] block = randomBytes(100_000, 1);
    executor.write("rdd_3_4", block);
    assertThat(client.fetch(executor, "rdd_3_4")).containsExactly(block);
  }

  @Test
  void theStreamsOfManyTasksShareAConnection() throws IOException {
    int[] sizes = new Random(1).ints(300, 1, 3000).toArray();
    List<List<byte[]>> maps = new ArrayList<>();
    for (int map = 0; map < 4; map++) {
      maps.add(executor.writeMap(map, sizes));
    }
    inParallel(
        4,
        map ->
            assertThat(client.fetch(executor, blocksOf(map, sizes.length)))
                .containsExactlyElementsOf(maps.get(map)));
  }

  @Test
  void aFailedFetchLeavesTheConnectionUsable() throws Exception {
    List<byte[]> blocks = executor.writeMap(1, 10);
    TransportClient connection = client.stock.connection(client.port);
    assertThatThrownBy(() -> client.fetch(executor, "shuffle_0_2_0"))
        .hasStackTraceContaining("shuffle_0_2_0");
    assertThatThrownBy(() -> client.fetch(executor, "shuffle_0_1_1"))
        .hasStackTraceContaining("ChunkFetchFailureException");
    assertThatThrownBy(() -> client.fetch(node.newExecutor(Node.APPLICATION), "shuffle_0_1_0"))
        .hasStackTraceContaining("Executor is not registered (appId=" + Node.APPLICATION);
    assertThatThrownBy(() -> client.rpc(ByteBuffer.wrap(new byte[] {100})))
        .hasStackTraceContaining("100");
    assertThat(client.fetch(executor, "shuffle_0_1_0")).containsExactlyElementsOf(blocks);
    assertThat(connection.isActive()).isTrue();
  }

  @Test
  void chunksComeInOrderAndOnce() throws Exception {
    List<byte[]> blocks = executor.writeMap(1, 10, 20);
    long stream = client.open(executor, blocksOf(1, 2));
    assertThatThrownBy(() -> client.chunk(stream, 1))
        .hasStackTraceContaining("ChunkFetchFailureException");
    assertThat(client.chunk(stream, 0)).isEqualTo(blocks.get(0));
    assertThat(client.chunk(stream, 1)).isEqualTo(blocks.get(1));
    assertThatThrownBy(() -> client.chunk(stream, 1))
        .hasStackTraceContaining("ChunkFetchFailureException");
  }

  @Test
  void removalCountsTheFilesThatWereThere() throws Exception {
    executor.writeMap(1, 10);
    executor.write("rdd_1_1", new byte[1]);
    Path kept = executor.write("rdd_1_2", new byte[1]);
    assertThat(client.remove(executor, nameOf(1, "data"), nameOf(1, "index"), "rdd_1_1", "rdd_9_9"))
        .isEqualTo(3);
    assertThat(executor.dirs()).flatMap(dir -> filesUnder(Path.of(dir))).containsExactly(kept);
  }

  @Test
  void localDirsAreThoseThatWereRegistered() throws Exception {
    ExecutorFiles other = node.register(client);
    Map<String, String[]> dirs = client.localDirs(executor.id(), other.id());
    assertThat(dirs).hasSize(2);
    assertThat(dirs.get(executor.id())).containsExactlyElementsOf(executor.dirs());
    assertThat(dirs.get(other.id())).containsExactlyElementsOf(other.dirs());
    assertThatThrownBy(() -> client.localDirs("nobody")).hasStackTraceContaining("not registered");
  }

  @Test
  void aDiagnosisTellsTheDiskFromTheNetwork() throws IOException {
    byte[] block = executor.writeMap(1, 10, 200_000).get(1);
    Map<String, Long> sums = new HashMap<>();
    // Spark 3 has no CRC32C, in its server.
    for (Checksum checksum :
        node instanceof StockNode
            ? List.of(new Adler32(), new CRC32())
            : List.of(new Adler32(), new CRC32(), new CRC32C())) {
      String algorithm = checksum.getClass().getSimpleName().toUpperCase(Locale.ROOT);
      checksum.update(block);
      sums.put(algorithm, checksum.getValue());
      assertThat(diagnose(checksum.getValue(), algorithm)).isEqualTo(Cause.UNKNOWN_ISSUE);
      executor.write(
          nameOf(1, "checksum." + algorithm),
          ByteBuffer.allocate(16).putLong(8, checksum.getValue()).array());
      assertThat(diagnose(checksum.getValue(), algorithm)).isEqualTo(Cause.CHECKSUM_VERIFY_PASS);
      assertThat(diagnose(checksum.getValue() + 1, algorithm)).isEqualTo(Cause.NETWORK_ISSUE);
    }
    flipByte(executor.path(nameOf(1, "data")), 150_000);
    sums.forEach(
        (algorithm, sum) -> assertThat(diagnose(sum + 1, algorithm)).isEqualTo(Cause.DISK_ISSUE));
    assertThat(diagnose(0, "MD5")).isEqualTo(Cause.UNSUPPORTED_CHECKSUM_ALGORITHM);
  }

  private Cause diagnose(long checksum, String algorithm) {
    return client.stock.diagnoseCorruption(
        LOOPBACK, client.port, executor.id(), 0, 1, 1, checksum, algorithm);
  }

  @Test
  void aClientNeedsItsApplicationsSecret() throws Exception {
    assumeTrue(mode != Mode.OPEN);
    executor.writeMap(1, 10);
    for (Client stranger :
        List.of(node.client(mode.settings, Node.APPLICATION, "wrong"), node.client(Map.of()))) {
      assertThatThrownBy(() -> stranger.fetch(executor, "shuffle_0_1_0"))
          .rootCause()
          .isNotInstanceOf(TimeoutException.class);
    }
    assertThatThrownBy(
            () ->
                client.rpc(
                    new OpenBlocks("application_1_0002", executor.id(), blocksOf(1, 1))
                        .toByteBuffer()))
        .hasMessageMatching("(?s).*(not authorized for|may not act for).*");
  }
}
