package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Certificate;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.protocol.testing.Wire;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsTest {
  private static final byte[] TEXT = "in the clear ".repeat(100_000).getBytes(US_ASCII);

  @TempDir static Path keys;
  private static Certificate certificate;
  private static Certificate another;

  private final Secret secret = Secret.random();
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  @BeforeAll
  static void createKeys() throws Exception {
    certificate = Certificate.create(keys.resolve("ours"), LOOPBACK);
    another = Certificate.create(keys.resolve("theirs"), "elsewhere.invalid");
  }

  @AfterEach
  void closeAll() throws Exception {
    for (AutoCloseable resource : opened) {
      resource.close();
    }
  }

  @Test
  void bytesArriveWholeAndAChangeOnTheWireBreaksTheConnection() throws IOException {
    Wire wire = open(new Wire(serve(certificate.settings())));
    Address server = new Address(LOOPBACK, wire.port());
    RpcClient client = client(certificate.settings());
    assertThat(download(client, server)).isEqualTo(TEXT);

    // At this level, nothing but TLS checks a download's bytes.
    wire.toClient.flipAfter(TEXT.length / 2);
    assertFailsWith(Status.UNAVAILABLE, () -> download(client, server));
    assertThat(download(client, server)).isEqualTo(TEXT);
  }

  @Test
  void oneSideWithoutTlsIsToldWhatToSet() {
    assertFailsWith(
            Status.UNAUTHENTICATED, () -> download(client(Map.of()), serve(certificate.settings())))
        .hasMessageContaining("on at the server and off at the client")
        .hasMessageContaining("bobbin.tls");
    assertFailsWith(
            Status.UNAUTHENTICATED, () -> download(client(certificate.settings()), serve(Map.of())))
        .hasMessageContaining("off at the server and on at the client");
  }

  @Test
  void aServerThatIsNotTrustedOrIsForAnotherHostIsRefused() {
    Address server = serve(another.settings());
    assertFailsWith(Status.UNAUTHENTICATED, () -> download(client(certificate.settings()), server))
        .hasMessageContaining("certif");
    assertFailsWith(Status.UNAUTHENTICATED, () -> download(client(another.settings()), server))
        .hasMessageContaining("is not for " + LOOPBACK);
  }

  @Test
  void aServerWithoutKeysDoesNotStart() {
    assertThatThrownBy(() -> serve(Map.of("bobbin.tls", "true")))
        .hasMessageContaining("ssl-server.xml");
  }

  private Address serve(Map<String, String> settings) {
    ByteBuffer text = ByteBuffer.allocateDirect(TEXT.length).put(TEXT).flip();
    RpcServer server =
        open(
            new RpcServer(
                transport(settings),
                "test",
                new InetSocketAddress(LOOPBACK, 0),
                ServerLimits.inContainer(1),
                Authenticator.forAttempt(
                    Ids.container(1, 1, 1), secret, caller -> request -> Reply.sharing(text))));
    return new Address(LOOPBACK, server.port());
  }

  private RpcClient client(Map<String, String> settings) {
    return open(
        new RpcClient(transport(settings), Ids.container(1, 1, 2), secret, Duration.ofSeconds(30)));
  }

  private Transport transport(Map<String, String> settings) {
    return open(new Transport("test", 1, configuration(settings)));
  }

  private <T extends AutoCloseable> T open(T resource) {
    opened.push(resource);
    return resource;
  }

  private static byte[] download(RpcClient client, Address server) throws IOException {
    try (Download download = client.download(server, Request.newBuilder(), 1 << 20)) {
      return download.readAllBytes();
    }
  }
}
