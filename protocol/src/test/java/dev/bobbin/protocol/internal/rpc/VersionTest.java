package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Challenge;
import dev.bobbin.protocol.internal.wire.GetStatus;
import dev.bobbin.protocol.internal.wire.Hello;
import dev.bobbin.protocol.internal.wire.Refusal;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Which client works with which service. */
class VersionTest {
  private static final Identity SELF = Ids.container(1, 1, 1);

  private final Secret secret = Secret.random();
  private final Transport transport = new Transport("test", 1, new Configuration(false));
  private final RpcServer server =
      new RpcServer(
          transport,
          "test",
          new InetSocketAddress(LOOPBACK, 0),
          ServerLimits.inContainer(1),
          Authenticator.forAttempt(
              SELF,
              secret,
              caller ->
                  request -> {
                    if (!request.hasGetStatus()) {
                      throw Session.unsupported(request);
                    }
                    return Reply.ok();
                  }));

  @AfterEach
  void stop() {
    server.close();
    transport.close();
  }

  @Test
  void aClientOfTheFirstVersionIsServed() throws IOException {
    try (RawPeer peer = RawPeer.connect(server).authenticate(SELF, secret)) {
      peer.send(
          Packet.Type.REQUEST,
          Request.newBuilder().setGetStatus(GetStatus.getDefaultInstance()).build());
      assertThat(Response.parseFrom(peer.receive()).getStatus()).isEqualTo(Status.OK);
    }
  }

  @Test
  void aNewerClientIsGivenTheHighestVersionInCommon() throws IOException {
    try (RawPeer peer = RawPeer.connect(server)) {
      peer.send(Packet.Type.HELLO, hello(1, 99));
      assertThat(Challenge.parseFrom(peer.receive()).getVersion()).isEqualTo(Transport.VERSION);
    }
  }

  @Test
  void aClientWithNoVersionInCommonIsToldWhichTheServerSpeaks() throws IOException {
    try (RawPeer peer = RawPeer.connect(server)) {
      peer.send(Packet.Type.HELLO, hello(90, 99));
      Refusal refusal = Refusal.parseFrom(peer.receive());
      assertThat(refusal.getStatus()).isEqualTo(Status.UNSUPPORTED_VERSION);
      assertThat(refusal.getReason()).contains("90 to 99", "1 to " + Transport.VERSION);
    }
  }

  @Test
  void aRequestThatTheServerDoesNotKnowFailsAlone() {
    try (RpcClient client = new RpcClient(transport, SELF, secret, Duration.ofSeconds(30))) {
      Address address = new Address(LOOPBACK, server.port());
      assertFailsWith(Status.INVALID_REQUEST, () -> client.call(address, Request.newBuilder()));
      assertThat(server.load().connections()).isOne();
    }
  }

  @Test
  void aClientRefusesAVersionThatItDidNotOffer() throws IOException {
    try (ServerSocket future = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        RpcClient client = new RpcClient(transport, SELF, secret, Duration.ofSeconds(30))) {
      Address there = new Address(LOOPBACK, future.getLocalPort());
      CompletableFuture<Response> call = client.send(there, Request.newBuilder());
      try (RawPeer peer = new RawPeer(future.accept())) {
        peer.receive();
        peer.send(Packet.Type.CHALLENGE, Challenge.newBuilder().setVersion(99).build());
        assertFailsWith(Status.UNSUPPORTED_VERSION, () -> client.await(call, there));
      }
    }
  }

  private static Hello hello(int lowest, int highest) {
    return Hello.newBuilder()
        .setMagic(Transcript.MAGIC)
        .setLowestVersion(lowest)
        .setHighestVersion(highest)
        .setApplication(SELF.application())
        .setAttempt(SELF.attempt())
        .setContainer(SELF.container())
        .build();
  }
}
