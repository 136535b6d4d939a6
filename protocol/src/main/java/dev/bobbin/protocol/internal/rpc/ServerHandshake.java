package dev.bobbin.protocol.internal.rpc;

import com.google.protobuf.ByteString;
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
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The server's side of the handshake. On success a {@link ServerConnection} replaces it. */
final class ServerHandshake extends SimpleChannelInboundHandler<Packet.Message> {
  private record Challenged(Identity caller, Secret secret, Transcript transcript) {}

  private final FlowControl flow;
  private final Authenticator authenticator;
  private final int maxMessageBytes;
  private final String localSocket;
  private @Nullable Challenged challenged;
  private boolean refused;

  ServerHandshake(
      FlowControl flow, Authenticator authenticator, int maxMessageBytes, String localSocket) {
    this.localSocket = localSocket;
    this.flow = flow;
    this.authenticator = authenticator;
    this.maxMessageBytes = maxMessageBytes;
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, Packet.Message message)
      throws IOException {
    if (refused) {
      return;
    }
    if (challenged == null) {
      challenged = challenge(context.channel(), message.payloadOf(Packet.Type.HELLO));
    } else {
      welcome(context, challenged, Proof.parseFrom(message.payloadOf(Packet.Type.PROOF)));
    }
  }

  private Challenged challenge(Channel channel, ByteString helloBytes) throws IOException {
    Hello hello = Hello.parseFrom(helloBytes);
    if (hello.getMagic() != Transcript.MAGIC) {
      throw StatusException.invalid("The client does not speak Bobbin's protocol");
    }
    int lowest = hello.getLowestVersion();
    int highest = hello.getHighestVersion();
    int version = Math.min(highest, Transport.VERSION);
    if (version < Math.max(lowest, Transport.OLDEST_VERSION)) {
      throw new StatusException(
          Status.UNSUPPORTED_VERSION,
          "The client speaks protocol versions %d to %d, and the server %d to %d"
              .formatted(lowest, highest, Transport.OLDEST_VERSION, Transport.VERSION));
    }
    if (hello.getStore() != 0 && hello.getStore() != authenticator.store()) {
      throw new StatusException(
          Status.STORE_REPLACED,
          "The node's store is a new one: its NodeManager has restarted without recovery");
    }
    Identity caller =
        new Identity(hello.getApplication(), hello.getAttempt(), hello.getContainer());
    Secret secret = authenticator.secretOf(caller);
    Challenge challenge =
        Challenge.newBuilder()
            .setVersion(version)
            .setNonce(Transcript.nonce())
            .setLocalSocket(localSocket)
            .build();
    Packet.send(channel, Packet.Type.CHALLENGE, Packet.NO_CALL, challenge);
    return new Challenged(caller, secret, new Transcript(helloBytes, challenge.toByteString()));
  }

  private void welcome(ChannelHandlerContext context, Challenged challenged, Proof proof) {
    challenged.transcript().verify(Transcript.Side.CLIENT, challenged.secret(), proof.getMac());
    flow.identify(challenged.caller());
    Session session = authenticator.admit(challenged.caller());
    PacketDecoder decoder = context.pipeline().get(PacketDecoder.class);
    ServerConnection connection = new ServerConnection(flow, decoder, session);
    flow.admit(connection);
    decoder.authenticated(maxMessageBytes);
    context.pipeline().remove(PreAuthLimiter.class);
    context.pipeline().replace(this, "calls", connection);
    ByteString mac = challenged.transcript().sign(Transcript.Side.SERVER, challenged.secret());
    Welcome welcome = Welcome.newBuilder().setMac(mac).build();
    Packet.send(context.channel(), Packet.Type.WELCOME, Packet.NO_CALL, welcome);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (refused) {
      return;
    }
    refused = true;
    StatusException failure = StatusException.of(cause);
    flow.failed(failure);
    String reason = String.valueOf(failure.getMessage());
    Refusal refusal = Refusal.newBuilder().setStatus(failure.status()).setReason(reason).build();
    context
        .writeAndFlush(Packet.encode(Packet.Type.REFUSAL, Packet.NO_CALL, refusal))
        .addListener(ChannelFutureListener.CLOSE);
  }
}
