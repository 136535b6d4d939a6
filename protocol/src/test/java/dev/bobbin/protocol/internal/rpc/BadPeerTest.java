package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.wire.Proof;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Bad input from one peer closes that peer's connection, and affects nothing else. */
class BadPeerTest {
  private static final Identity CALLER = Ids.container(1, 1, 2);

  private final Secret secret = Secret.random();
  private final Semaphore disk = new Semaphore(0);
  private final Transport transport = new Transport("test", 1, new Configuration(false));
  private final CompletableFuture<Response.Builder> bystandersAnswer = new CompletableFuture<>();
  private final RpcServer server =
      new RpcServer(
          transport,
          "test",
          new InetSocketAddress(LOOPBACK, 0),
          new ServerLimits(2, 2, 16, 64, 1 << 20, 4096, Duration.ofMinutes(2)),
          Authenticator.forAttempt(
              Ids.container(1, 1, 1),
              secret,
              caller ->
                  request -> {
                    disk.acquireUninterruptibly(request.hasPutBlock() ? 1 : 0);
                    return new Reply.Answer(
                        caller.equals(CALLER) ? new CompletableFuture<>() : bystandersAnswer);
                  }));
  private final Address address = new Address(LOOPBACK, server.port());
  private final RpcClient bystander =
      new RpcClient(transport, Ids.container(1, 1, 3), secret, Duration.ofSeconds(30));
  private final CompletableFuture<Response> bystandersCall =
      bystander.send(address, Request.newBuilder());

  @AfterEach
  void theBystanderIsAnsweredAndNothingIsHeld() {
    bystandersAnswer.complete(Response.newBuilder());
    assertThat(bystander.await(bystandersCall, address).getStatus()).isEqualTo(Status.OK);
    await()
        .untilAsserted(() -> assertThat(server.load()).isEqualTo(new RpcServer.Load(1, 0, 0, 0)));
    bystander.close();
    server.close();
    await().until(() -> transport.buffersInUse() == 0);
    transport.close();
  }

  static Map<String, byte[]> badInputs() {
    byte[] request = RawPeer.packet(Packet.Type.REQUEST, Request.newBuilder().setWindow(5).build());
    byte[] damaged = request.clone();
    damaged[Packet.HEADER_BYTES + 1] ^= 1;
    return Map.of(
        "another protocol", "GET / HTTP/1.1\r\n\r\n".getBytes(US_ASCII),
        "noise", randomBytes(1 << 20, 1),
        "a damaged message", damaged,
        "a call that is open already",
            ByteBuffer.allocate(2 * request.length).put(request).put(request).array(),
        "a response", RawPeer.packet(Packet.Type.RESPONSE, Response.getDefaultInstance()),
        "a proof out of turn", RawPeer.packet(Packet.Type.PROOF, Proof.getDefaultInstance()),
        "an unknown type", header(4, 99),
        "a message of 2 GiB", header(Integer.MAX_VALUE, 6),
        "a negative length", header(-1, 8));
  }

  static Stream<String> names() {
    return badInputs().keySet().stream().sorted();
  }

  @ParameterizedTest
  @MethodSource("names")
  void badInputEndsItsConnectionBeforeOrAfterTheHandshake(String input) throws IOException {
    try (RawPeer unauthenticated = RawPeer.connect(server);
        RawPeer authenticated = RawPeer.connect(server).authenticate(CALLER, secret)) {
      // Shorter than the deadline of a handshake, which would end it anyway.
      unauthenticated.socket().setSoTimeout(4000);
      unauthenticated.sendAndAwaitClose(badInputs().get(input));
      authenticated.sendAndAwaitClose(badInputs().get(input));
    }
  }

  @Test
  void unauthenticatedPeersHoldAFewKilobytesEachForAFewSeconds() throws IOException {
    byte[] unfinished = Arrays.copyOf(header(1024, 1), 1000);
    List<RawPeer> peers = new ArrayList<>();
    for (int i = 0; i < 500; i++) {
      peers.add(RawPeer.connect(server));
      peers.get(i).socket().getOutputStream().write(unfinished);
    }
    await().until(() -> transport.buffersInUse() > 100);
    assertThat(transport.bufferMemory()).isLessThanOrEqualTo(peers.size() * (6L << 10));
    try (RawPeer authenticated = RawPeer.connect(server).authenticate(CALLER, secret)) {
      for (RawPeer unauthenticated : peers) {
        try (unauthenticated) {
          assertThat(unauthenticated.socket().getInputStream().read()).isEqualTo(-1);
        }
      }
    }
  }

  @Test
  void packetsOfOneByteCountForTheMemoryThatTheyTake() throws IOException {
    try (RawPeer authenticated = RawPeer.connect(server).authenticate(CALLER, secret)) {
      authenticated.send(
          Packet.Type.REQUEST,
          Request.newBuilder().setPutBlock(PutBlock.getDefaultInstance()).build());
      await().until(disk::hasQueuedThreads);
      for (int packet = 0; packet < 100; packet++) {
        authenticated
            .socket()
            .getOutputStream()
            .write(Arrays.copyOf(header(1, 8), Packet.HEADER_BYTES + 1));
      }
      await().until(() -> server.load().bufferedBytes() > 100 * 200);
      disk.release();
    }
  }

  private static byte[] header(int length, int type) {
    return ByteBuffer.allocate(Packet.HEADER_BYTES)
        .putInt(length)
        .put((byte) type)
        .putInt(0)
        .putInt(Checksums.ofNumbers(length, type, 0))
        .array();
  }
}
