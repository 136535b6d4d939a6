package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.client.TransportClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A failure would cost a stage, so the bounds slow a client down or close its connection. */
class OverloadIT {
  private static final Map<String, String> SMALL =
      Map.of(
          "bobbin.service.max-streams",
          "8",
          "bobbin.service.buffer-memory",
          "1m",
          "bobbin.service.open-files",
          "2");

  /** The share of those eight streams that one application may have. */
  private static final int STREAMS_OF_ONE_APPLICATION = 7;

  private static void awaitIdle(BobbinNode node) {
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () ->
                assertThat(List.of(node.metric("Streams"), node.metric("BufferedBytes")))
                    .containsOnly(0L));
  }

  @Test
  void moreFetchesThanStreamsAllSucceed() throws Exception {
    try (BobbinNode node = new BobbinNode(SMALL)) {
      Client client = node.client(Map.of());
      ExecutorFiles executor = node.register(client);
      List<List<byte[]>> maps = new ArrayList<>();
      for (int map = 0; map < 40; map++) {
        maps.add(executor.writeMap(map, 100, 300_000, 20_000));
      }
      inParallel(
          maps.size(),
          map ->
              assertThat(client.fetch(executor, ProtocolIT.blocksOf(map, 3)))
                  .containsExactlyElementsOf(maps.get(map)));
      assertThat(node.metric("BlocksOut")).isEqualTo(120);
      awaitIdle(node);
    }
  }

  /** The requests that wait are more than a connection's share of the buffers. */
  @Test
  void fetchesThatWaitDoNotHoldUpTheOneThatMakesRoom() throws Exception {
    try (BobbinNode node = new BobbinNode(SMALL)) {
      Client client = node.client(Map.of());
      ExecutorFiles executor = node.register(client);
      byte[] block = executor.writeMap(1, 10).get(0);
      long first = client.open(executor, "shuffle_0_1_0");
      for (int stream = 1; stream < STREAMS_OF_ONE_APPLICATION; stream++) {
        client.open(executor, "shuffle_0_1_0");
      }
      List<CompletableFuture<Long>> waiting = new ArrayList<>();
      for (int fetch = 0; fetch < 2000; fetch++) {
        waiting.add(client.startToOpen(executor, "shuffle_0_1_0"));
      }
      await().until(() -> node.metric("BufferedBytes") > 200_000);
      assertThat(waiting).noneMatch(CompletableFuture::isDone);

      assertThat(client.chunk(first, 0)).isEqualTo(block);
      for (CompletableFuture<Long> inOrder : waiting) {
        assertThat(client.chunk(Client.resultOf(inOrder), 0)).isEqualTo(block);
      }
    }
  }

  @Test
  void aClientBeyondTheBoundOfConnectionsTriesAgain() throws Exception {
    try (BobbinNode node = new BobbinNode(Map.of("bobbin.service.max-connections", "1"))) {
      Map<String, String> retrying = Map.of("spark.shuffle.io.maxRetries", "60");
      Client first = node.client(retrying);
      ExecutorFiles executor = node.register(first);
      List<byte[]> blocks = executor.writeMap(1, 10);
      // Only a fetch leaves its connection open.
      first.fetch(executor, "shuffle_0_1_0");
      long refused = node.metric("RefusedBusy");

      assertThat(node.client(retrying).fetch(executor, "shuffle_0_1_0"))
          .containsExactlyElementsOf(blocks);
      assertThat(node.metric("RefusedBusy")).isGreaterThan(refused);
    }
  }

  @Test
  void streamsThatAreNeverReadMakeWayForOthers() throws Exception {
    try (BobbinNode node = new BobbinNode(SMALL)) {
      Client hoarder = node.client(Map.of());
      ExecutorFiles executor = node.register(hoarder);
      List<byte[]> blocks = executor.writeMap(1, 10);
      TransportClient hoarding = hoarder.stock.connection(node.port());
      for (int stream = 0; stream < STREAMS_OF_ONE_APPLICATION; stream++) {
        hoarder.open(executor, "shuffle_0_1_0");
      }
      assertThat(node.client(Map.of()).fetch(executor, "shuffle_0_1_0"))
          .containsExactlyElementsOf(blocks);
      await().until(() -> !hoarding.isActive());
      awaitIdle(node);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "OPEN, 0000000001000000",
    "OPEN, ffffffffffffffff",
    "OPEN, 000000000000000963",
    "OPEN, 000000000000000a0001",
    "SASL, 0000000000000800",
    "SASL, 000000000000001500000000000000000000000000"
  })
  void aMalformedFrameClosesItsConnectionAndNoOther(Mode mode, String hex) throws Exception {
    try (BobbinNode node = new BobbinNode(mode.settings);
        Socket socket = new Socket(LOOPBACK, node.port())) {
      Client client = node.client(mode.settings);
      ExecutorFiles executor = node.register(client);
      socket.getOutputStream().write(HexFormat.of().parseHex(hex));
      assertThat(socket.getInputStream().read()).isEqualTo(-1);
      assertThat(node.metric("RefusedInvalid") + node.metric("AuthenticationFailures")).isOne();
      assertThat(client.localDirs(executor.id())).hasSize(1);
      awaitIdle(node);
    }
  }
}
