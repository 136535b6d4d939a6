package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.testing.Certificate;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.protocol.testing.Wire;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LocalSocketTest {
  private static final byte[] TEXT = "on this node ".repeat(300_000).getBytes(US_ASCII);
  private static final long STORE = 0xb0bb1;

  private final Secret secret = Secret.random();
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private Map<String, String> settings = Map.of();

  @AfterEach
  void closeAll() throws Exception {
    for (AutoCloseable resource : opened) {
      resource.close();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void onlyTheOwnNodeIsCalledThroughItsSocket(boolean tls, @TempDir Path keys) throws Exception {
    settings = tls ? Certificate.create(keys.resolve("store"), LOOPBACK).settings() : Map.of();
    Address server = serve();

    assertThat(download(server, null)).isEqualTo(TEXT);
    assertThat(connectionsToSocketOf(server)).isZero();
    assertThat(download(server, server)).isEqualTo(TEXT);
    assertThat(connectionsToSocketOf(server)).isOne();
  }

  @Test
  void aServiceWhoseSocketIsOutOfReachIsCalledOverTcp() throws IOException {
    Wire wire = open(new Wire(serve()));
    Address node = new Address(LOOPBACK, wire.port(), STORE);

    assertThat(download(node, node)).isEqualTo(TEXT);
    assertThat(wire.toClient.carried()).isGreaterThan(TEXT.length);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aProcessThatHasTakenTheNameCannotRelayTheConnection(boolean toSocket) throws IOException {
    Address server = serve();
    Address node = new Address(LOOPBACK, open(new Wire(server)).port(), STORE);
    SocketAddress target =
        toSocket
            ? LocalSocket.of(server.port(), STORE)
            : new InetSocketAddress(LOOPBACK, server.port());
    AtomicLong relayed = new AtomicLong();
    Transport relay = transport();
    relay
        .listenLocally(
            LocalSocket.of(node.port(), STORE),
            near -> {
              near.config().setAutoRead(false);
              ChannelFutureListener connected =
                  far -> {
                    near.pipeline().addLast(new Forwarder(far.channel(), relayed));
                    near.config().setAutoRead(true);
                  };
              relay
                  .client(target)
                  .handler(new Forwarder(near, relayed))
                  .connect(target)
                  .addListener(connected);
            })
        .syncUninterruptibly();

    assertThat(download(node, node)).isEqualTo(TEXT);
    assertThat(relayed).as("a hello and a challenge").hasValueBetween(100, 500);
  }

  private static final class Forwarder extends ChannelInboundHandlerAdapter {
    private final Channel to;
    private final AtomicLong bytes;

    Forwarder(Channel to, AtomicLong bytes) {
      this.to = to;
      this.bytes = bytes;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      bytes.addAndGet(((ByteBuf) message).readableBytes());
      to.writeAndFlush(message).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
    }
  }

  /** The kernel lists each accepted connection under the name of its listener. */
  private static long connectionsToSocketOf(Address server) throws IOException {
    String name = " " + LocalSocket.nameOf(LocalSocket.of(server.port(), STORE));
    return Files.readAllLines(Path.of("/proc/net/unix")).stream()
            .filter(line -> line.contains(name))
            .count()
        - 1;
  }

  private Address serve() {
    ByteBuffer text = ByteBuffer.allocateDirect(TEXT.length).put(TEXT).flip();
    Authenticator store =
        new Authenticator() {
          @Override
          public Secret secretOf(Identity caller) {
            return secret;
          }

          @Override
          public Session admit(Identity caller) {
            return request -> Reply.sharing(text);
          }

          @Override
          public long store() {
            return STORE;
          }
        };
    InetSocketAddress any = new InetSocketAddress(LOOPBACK, 0);
    RpcServer server =
        open(new RpcServer(transport(), "test", any, ServerLimits.inContainer(1), store));
    return new Address(LOOPBACK, server.port(), STORE);
  }

  private byte[] download(Address server, @Nullable Address ownNode) throws IOException {
    Identity self = Ids.container(1, 1, 2);
    RpcClient client =
        open(new RpcClient(transport(), self, secret, Duration.ofSeconds(30), ownNode));
    try (Download download = client.download(server, Request.newBuilder(), 1 << 20)) {
      return download.readAllBytes();
    }
  }

  private Transport transport() {
    return open(new Transport("test", 1, configuration(settings)));
  }

  private <T extends AutoCloseable> T open(T resource) {
    opened.push(resource);
    return resource;
  }
}
