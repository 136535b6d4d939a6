package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.BlockStored;
import dev.bobbin.protocol.internal.wire.Challenge;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.Proof;
import dev.bobbin.protocol.internal.wire.Refusal;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import dev.bobbin.protocol.internal.wire.Welcome;
import dev.bobbin.protocol.testing.Ids;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class RpcTest {
  private static final int WINDOW = 128 << 10;
  private static final Identity SERVER = Ids.container(1, 2, 1);

  private final Secret secret = Secret.random();
  private final Transport transport = new Transport("test", 2, new Configuration(false));
  private final RpcClient client = client(Ids.container(1, 2, 2), secret);
  private volatile Session session = request -> Reply.ok();
  private final RpcServer server =
      new RpcServer(
          transport,
          "test",
          new InetSocketAddress(LOOPBACK, 0),
          new ServerLimits(2, 2, 16, 64, 32 << 20, 4096, Duration.ofMinutes(2)),
          Authenticator.forAttempt(SERVER, secret, caller -> request -> session.serve(request)));
  private final Address address = new Address(LOOPBACK, server.port());

  @AfterEach
  void noBufferIsLeft() {
    client.close();
    server.close();
    await().until(() -> transport.buffersInUse() == 0);
    transport.close();
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void socketsAreNativeOnLinux() {
    assertThat(transport.kind()).isEqualTo("epoll");
  }

  @Test
  void aFailureReachesTheCallerWithItsStatus() {
    session =
        request -> {
          throw new StatusException(Status.NOT_FOUND, "no such thing");
        };
    assertFailsWith(Status.NOT_FOUND, () -> client.call(address, Request.newBuilder()))
        .hasMessageContaining("no such thing");
  }

  @Test
  void anErrorInTheCleanUpOfACallDoesNotKeepItsAnswerBack() {
    session =
        request ->
            new Reply.Source() {
              @Override
              public boolean fill(Batch batch) {
                batch.write(7);
                return false;
              }

              @Override
              public void close() {
                throw new OutOfMemoryError("for a moment");
              }
            };

    try (Download download = client.download(address, Request.newBuilder(), WINDOW)) {
      assertThat(download.read()).isEqualTo(7);
      assertThat(download.read()).isEqualTo(-1);
    }
  }

  @Test
  void anErrorThatCannotEvenBeReportedEndsTheCallAndCostsNoWorker() {
    session =
        request -> {
          throw new IllegalStateException() {
            @Override
            public String getMessage() {
              throw new OutOfMemoryError("for a moment");
            }
          };
        };
    for (int call = 0; call < 5; call++) {
      assertThat(client.send(address, Request.newBuilder()))
          .failsWithin(Duration.ofSeconds(10))
          .withThrowableOfType(ExecutionException.class);
    }

    session = request -> Reply.ok();
    assertThat(client.call(address, Request.newBuilder()).getStatus()).isEqualTo(Status.OK);
  }

  @Test
  void anInvalidAddressFailsEveryCall() {
    Address impossible = new Address(LOOPBACK, 1 << 16);
    for (int call = 0; call < 2; call++) {
      assertFailsWith(Status.INVALID_REQUEST, () -> client.call(impossible, Request.newBuilder()));
    }
  }

  @Test
  void aWrongSecretAnotherApplicationAndAnEarlierAttemptAreRefused() {
    assertRefused(Status.UNAUTHENTICATED, client(Ids.container(1, 2, 3), Secret.random()));
    assertRefused(Status.UNAUTHENTICATED, client(Ids.container(9, 2, 3), secret));
    assertRefused(Status.FENCED, client(Ids.container(1, 1, 3), secret));
  }

  @Test
  void aClientRefusesAServerThatCannotProveTheSecret() throws Exception {
    try (ServerSocket impostor = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Address there = new Address(LOOPBACK, impostor.getLocalPort());
      CompletableFuture<Response> call = client.send(there, Request.newBuilder());
      try (RawPeer peer = new RawPeer(impostor.accept())) {
        peer.receive();
        peer.send(
            Packet.Type.CHALLENGE, Challenge.newBuilder().setVersion(Transport.VERSION).build());
        // Reflects the client's own proof.
        peer.send(
            Packet.Type.WELCOME,
            Welcome.newBuilder().setMac(Proof.parseFrom(peer.receive()).getMac()).build());
        assertFailsWith(Status.UNAUTHENTICATED, () -> client.await(call, there))
            .hasMessageContaining("the server does not have");
      }
    }
  }

  @Test
  void aClientTriesAgainAtOnceIfTheServerClosesDuringTheHandshake() throws IOException {
    try (ServerSocket overloaded = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      // Shorter than the handshake's timeout.
      overloaded.setSoTimeout(5000);
      CompletableFuture<Response> call =
          client.send(new Address(LOOPBACK, overloaded.getLocalPort()), Request.newBuilder());
      for (int attempt = 0; attempt < 2; attempt++) {
        try (RawPeer peer = new RawPeer(overloaded.accept())) {
          peer.receive();
          assertThat(call).isNotDone();
        }
      }
    }
  }

  @Test
  void aRequestBeforeTheHandshakeEndsOnlyThatConnection() throws IOException {
    try (RawPeer peer = RawPeer.connect(server)) {
      peer.send(Packet.Type.REQUEST, Request.getDefaultInstance());
      assertThat(Refusal.parseFrom(peer.receive()).getStatus()).isEqualTo(Status.INVALID_REQUEST);
      assertThat(peer.socket().getInputStream().read()).isEqualTo(-1);
    }
    assertThat(client.call(address, Request.newBuilder()).getStatus()).isEqualTo(Status.OK);
  }

  @Test
  void aClientConnectsAgainAfterAnOversizedMessageEndedItsConnection() {
    assertFailsWith(
        Status.UNAVAILABLE,
        () ->
            client.call(
                address,
                Request.newBuilder()
                    .setGetBlock(GetBlock.newBuilder().setBlock("x".repeat(5000)))));
    assertThat(client.call(address, Request.newBuilder()).getStatus()).isEqualTo(Status.OK);
  }

  @Test
  void aDownloadThatIsNotReadHoldsOneWindowAndHoldsUpNoOther() throws IOException {
    byte[] bytes = randomBytes(8 << 20, 1);
    ArraySource stalled = new ArraySource(bytes);
    session = request -> stalled;
    try (Download unread = client.download(address, Request.newBuilder(), WINDOW)) {
      await().until(() -> stalled.sent >= WINDOW);
      session = request -> new ArraySource(bytes);
      try (Download other = client.download(address, Request.newBuilder(), WINDOW)) {
        assertThat(other.readAllBytes()).isEqualTo(bytes);
      }
      assertThat(stalled.sent).isEqualTo(WINDOW);
    }
    await().until(() -> stalled.closed);
  }

  @Test
  void aDownloadThatFailsHalfWayNeverLooksComplete() {
    session =
        request ->
            new ArraySource(new byte[1 << 20]) {
              @Override
              public boolean fill(Batch batch) throws IOException {
                if (sent > 0) {
                  throw new IOException("disk on fire");
                }
                return super.fill(batch);
              }
            };
    try (Download download = client.download(address, Request.newBuilder(), WINDOW)) {
      assertFailsWith(Status.IO_ERROR, download::readAllBytes).hasMessageContaining("disk on fire");
    }
  }

  @Test
  void anUploadWaitsForASlowServer() throws Exception {
    long total = 256 << 20;
    CountDownLatch diskIsBack = new CountDownLatch(1);
    session =
        request ->
            new Reply.Sink() {
              private long received;

              @Override
              public void write(ByteBuf bytes) {
                await()
                    .pollDelay(Duration.ZERO)
                    .pollInSameThread()
                    .until(() -> diskIsBack.getCount() == 0);
                received += bytes.readableBytes();
              }

              @Override
              public Response.Builder finish(UploadEnd end) {
                return Response.newBuilder()
                    .setBlockStored(BlockStored.newBuilder().setLength(received));
              }
            };
    AtomicLong written = new AtomicLong();
    FutureTask<Long> stored =
        new FutureTask<>(
            () -> {
              try (Upload upload = client.upload(address, Request.newBuilder())) {
                byte[] chunk = new byte[1 << 16];
                for (; written.get() < total; written.addAndGet(chunk.length)) {
                  upload.write(chunk);
                }
                return upload.finish(total).getBlockStored().getLength();
              }
            });
    Thread writer = new Thread(stored);
    writer.start();
    await()
        .during(Duration.ofMillis(300))
        .until(() -> written.get() > 0 && writer.getState() == Thread.State.TIMED_WAITING);
    // The kernel's socket buffers take a few MiB.
    assertThat(written.get()).isLessThan(total / 4);
    diskIsBack.countDown();
    assertThat(stored.get()).isEqualTo(total);
  }

  @Test
  void aCallThatTimesOutIsCancelledOnTheServer() {
    CompletableFuture<Response.Builder> never = new CompletableFuture<>();
    session = request -> new Reply.Answer(never);
    try (RpcClient shortTimeout =
        new RpcClient(transport, Ids.container(1, 2, 3), secret, Duration.ofSeconds(1))) {
      assertFailsWith(
          Status.DEADLINE_EXCEEDED, () -> shortTimeout.call(address, Request.newBuilder()));
      await().until(never::isCancelled);
    }
  }

  private static class ArraySource implements Reply.Source {
    private final byte[] bytes;
    volatile int sent;
    volatile boolean closed;

    ArraySource(byte[] bytes) {
      this.bytes = bytes;
    }

    @Override
    public boolean fill(Batch batch) throws IOException {
      int start = sent;
      int count = Math.min(batch.room(), bytes.length - start);
      batch.write(bytes, start, count);
      sent = start + count;
      return sent < bytes.length;
    }

    @Override
    public void close() {
      closed = true;
    }
  }

  private RpcClient client(Identity self, Secret key) {
    return new RpcClient(transport, self, key, Duration.ofSeconds(30));
  }

  private void assertRefused(Status status, RpcClient unauthenticated) {
    try (unauthenticated) {
      assertFailsWith(status, () -> unauthenticated.call(address, Request.newBuilder()));
    }
  }
}
