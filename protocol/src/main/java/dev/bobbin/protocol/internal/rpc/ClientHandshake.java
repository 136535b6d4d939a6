package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Challenge;
import dev.bobbin.protocol.internal.wire.Hello;
import dev.bobbin.protocol.internal.wire.Proof;
import dev.bobbin.protocol.internal.wire.Refusal;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.Welcome;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.ssl.NotSslRecordException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLHandshakeException;
import org.apache.hadoop.security.ssl.SSLFactory;
import org.jspecify.annotations.Nullable;

/** The client's side of the handshake. On success a {@link ClientConnection} replaces it. */
final class ClientHandshake extends SimpleChannelInboundHandler<Packet.Message> {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final CompletableFuture<ClientConnection> result = new CompletableFuture<>();
  private final PacketDecoder decoder = new PacketDecoder();
  private final Transport transport;
  private final Address server;
  private final Secret secret;
  private final Hello hello;
  private final Runnable onClose;
  private final @Nullable Tls tls;
  private String localSocket = "";
  private @Nullable Transcript transcript;

  /** {@code onClose} runs when the connection ends, if the handshake had succeeded. */
  ClientHandshake(
      Transport transport, Address server, Identity self, Secret secret, Runnable onClose) {
    this.transport = transport;
    tls = transport.tlsFor(SSLFactory.Mode.CLIENT);
    this.server = server;
    this.secret = secret;
    this.onClose = onClose;
    hello =
        Hello.newBuilder()
            .setMagic(Transcript.MAGIC)
            .setLowestVersion(Transport.OLDEST_VERSION)
            .setHighestVersion(Transport.VERSION)
            .setApplication(self.application())
            .setAttempt(self.attempt())
            .setContainer(self.container())
            .setNonce(Transcript.nonce())
            .setStore(server.store())
            .build();
  }

  /** Connects and authenticates. Each instance makes one attempt. */
  CompletableFuture<ClientConnection> connect(SocketAddress resolved) {
    localSocket = LocalSocket.nameOf(resolved);
    if (resolved instanceof InetSocketAddress inet && inet.isUnresolved()) {
      fail(Status.UNAVAILABLE, "the host name is unknown");
      return result;
    }
    ChannelInitializer<Channel> pipeline =
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel channel) throws IOException, GeneralSecurityException {
            channel.config().setRecvByteBufAllocator(new ReadBuffers(Integer.MAX_VALUE));
            if (tls != null) {
              channel.pipeline().addLast(tls.newHandler(SSLFactory.Mode.CLIENT));
            }
            channel.pipeline().addLast(decoder, ClientHandshake.this);
          }
        };
    ChannelFuture connecting = transport.client(resolved).handler(pipeline).connect(resolved);
    connecting.addListener(
        connected -> {
          if (!connected.isSuccess()) {
            fail(Status.UNAVAILABLE, String.valueOf(connected.cause().getMessage()));
          }
        });
    return result;
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The deadline does nothing once there is a result.
  public void channelActive(ChannelHandlerContext context) {
    Packet.send(context.channel(), Packet.Type.HELLO, Packet.NO_CALL, hello);
    Runnable expire =
        () -> {
          if (fail(Status.DEADLINE_EXCEEDED, "no answer to the handshake")) {
            Transport.disconnect(context.channel());
          }
        };
    context.executor().schedule(expire, TIMEOUT.toMillis(), MILLISECONDS);
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, Packet.Message message)
      throws IOException {
    if (message.type() == Packet.Type.REFUSAL) {
      Refusal refusal = Refusal.parseFrom(message.payload());
      throw new StatusException(refusal.getStatus(), refusal.getReason());
    } else if (transcript == null) {
      Challenge challenge = Challenge.parseFrom(message.payloadOf(Packet.Type.CHALLENGE));
      if (!challenge.getLocalSocket().equals(localSocket)) {
        throw new StatusException(Status.UNAUTHENTICATED, "another process relays the connection");
      }
      int version = challenge.getVersion();
      if (version < Transport.OLDEST_VERSION || version > Transport.VERSION) {
        throw new StatusException(
            Status.UNSUPPORTED_VERSION, "the server chose protocol version " + version);
      }
      if (tls != null) {
        tls.checkHost(context.channel(), server.host());
      }
      transcript = new Transcript(hello.toByteString(), message.payload());
      Proof proof =
          Proof.newBuilder().setMac(transcript.sign(Transcript.Side.CLIENT, secret)).build();
      Packet.send(context.channel(), Packet.Type.PROOF, Packet.NO_CALL, proof);
    } else {
      transcript.verify(
          Transcript.Side.SERVER,
          secret,
          Welcome.parseFrom(message.payloadOf(Packet.Type.WELCOME)).getMac());
      decoder.authenticated(ProtocolLimits.MAX_MESSAGE_BYTES);
      ClientConnection connection = new ClientConnection(context.channel(), server, onClose);
      context.pipeline().replace(this, "calls", connection);
      result.complete(connection);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    // Report BUSY, because a server closes connections when too many handshakes are pending.
    fail(Status.BUSY, "the server closed the connection");
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    StatusException failure = StatusException.of(cause);
    Status status = failure.status();
    if (failure.getCause() instanceof NotSslRecordException) {
      failure = PreAuthLimiter.mismatch(false);
      status = failure.status();
    } else if (status == Status.IO_ERROR) {
      boolean refusedByTls = failure.getCause() instanceof SSLHandshakeException;
      status = refusedByTls ? Status.UNAUTHENTICATED : Status.BUSY;
    }
    fail(status, String.valueOf(failure.getMessage()));
    Transport.disconnect(context.channel());
  }

  private boolean fail(Status status, String reason) {
    return result.completeExceptionally(
        new StatusException(status, "Cannot connect to " + server + ": " + reason));
  }
}
