package dev.bobbin.service.internal.spark.auth;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.spark.wire.BoundedDecoder;
import dev.bobbin.service.internal.spark.wire.ClientFrame;
import dev.bobbin.service.internal.spark.wire.Fields;
import dev.bobbin.service.internal.spark.wire.FrameDecoder;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.function.Function;
import javax.security.sasl.SaslException;
import org.jspecify.annotations.Nullable;

/** Has a client prove an application's secret, and then gives way to what serves it. */
public final class Handshake extends SimpleChannelInboundHandler<ClientFrame.Rpc> {
  /** A refused AES handshake, and the two rounds of SASL. */
  private static final int MAX_REQUESTS = 3;

  /** Starts the AES handshake of older clients, which has a known flaw and is never answered. */
  private static final int OLD_AES_TAG = 0xfa;

  private final FlowControl link;
  private final FrameDecoder decoder;
  private final Security security;
  private final Function<String, byte[]> secrets;
  private final Function<@Nullable BoundedDecoder, ChannelHandler> admit;
  private @Nullable SaslExchange sasl;
  private int requests;
  private boolean refused;

  /**
   * Awaits the first request.
   *
   * @param secrets gives an application's, or throws {@link StatusException}
   * @param admit takes the connection's cipher, if it has one
   */
  public Handshake(
      FlowControl link,
      FrameDecoder decoder,
      Security security,
      Function<String, byte[]> secrets,
      Function<@Nullable BoundedDecoder, ChannelHandler> admit) {
    this.link = link;
    this.decoder = decoder;
    this.security = security;
    this.secrets = secrets;
    this.admit = admit;
  }

  /** Returns whether this can be the first byte of a handshake's request. */
  public static boolean startsWith(int tag) {
    return tag == AesExchange.TAG || tag == OLD_AES_TAG || tag == SaslExchange.TAG;
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ClientFrame.Rpc request) {
    if (refused) {
      return;
    }
    try {
      if (++requests > MAX_REQUESTS) {
        throw StatusException.invalid("Too many requests before authentication");
      }
      answer(context, request);
    } catch (SaslException | GeneralSecurityException e) {
      refuse(
          request,
          new StatusException(
              Status.UNAUTHENTICATED,
              "Authentication failed: the secret or the kind of encryption is wrong. This service has "
                  + security
                  + "."));
    } catch (StatusException e) {
      refuse(request, e);
    }
  }

  private void answer(ChannelHandlerContext context, ClientFrame.Rpc request)
      throws SaslException, GeneralSecurityException {
    Fields fields = request.fields();
    int tag = fields.readByte();
    if (tag == AesExchange.TAG && security.aes()) {
      String application = fields.readString();
      AesExchange exchange =
          AesExchange.answer(security, application, secrets.apply(application), fields);
      welcome(context, application, request.response(exchange.reply()), exchange.cipher());
    } else if (tag == SaslExchange.TAG && security.sasl()) {
      String application = fields.readString();
      if (sasl == null) {
        sasl = new SaslExchange(security, application, secrets.apply(application));
      }
      ByteBuffer reply = request.response(sasl.answer(fields));
      if (sasl.isComplete()) {
        welcome(context, sasl.application, reply, sasl.cipher());
      } else {
        send(reply, ChannelFutureListener.CLOSE_ON_FAILURE);
      }
    } else if (tag == AesExchange.TAG) {
      offerSasl(request, "This service has " + security);
    } else if (tag == OLD_AES_TAG) {
      String reason =
          "The AES handshake of Spark before 3.1.3 is not supported, so both ends need"
              + " spark.network.crypto.saslFallback. This service has "
              + security
              + ".";
      if (!security.sasl()) {
        throw new StatusException(Status.UNAUTHENTICATED, reason);
      }
      offerSasl(request, reason);
    } else {
      throw new StatusException(
          Status.UNAUTHENTICATED,
          "Authenticate first. This service has " + security + "; see spark.authenticate.");
    }
  }

  /** After a failure a client goes on with SASL on the same connection, if its settings let it. */
  private void offerSasl(ClientFrame.Rpc request, String reason) {
    send(request.failure(reason), ChannelFutureListener.CLOSE_ON_FAILURE);
  }

  private void welcome(
      ChannelHandlerContext context,
      String application,
      ByteBuffer reply,
      @Nullable LinkCipher cipher) {
    // Those bytes would escape the cipher.
    if (!decoder.isEmpty()) {
      throw StatusException.invalid("The client did not wait for the end of its handshake");
    }
    link.identify(new Identity(application, 0, ""));
    context.pipeline().replace(this, "requests", admit.apply(cipher));
    send(reply, ChannelFutureListener.CLOSE_ON_FAILURE);
    if (cipher != null) {
      cipher.install(context.pipeline());
    }
  }

  private void refuse(ClientFrame.Rpc request, StatusException failure) {
    refused = true;
    link.failed(failure);
    // A client tries again after a closed connection, and never after a failure.
    if (failure.status() == Status.BUSY) {
      link.hangUp();
    } else {
      send(request.failure(String.valueOf(failure.getMessage())), ChannelFutureListener.CLOSE);
    }
  }

  private void send(ByteBuffer frame, ChannelFutureListener afterwards) {
    link.channel().writeAndFlush(Unpooled.wrappedBuffer(frame)).addListener(afterwards);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    refused = true;
    link.broke(cause);
  }
}
