package dev.bobbin.service.internal.front.spark.auth;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.front.spark.wire.BoundedDecoder;
import dev.bobbin.service.internal.front.spark.wire.ClientFrame;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.FrameDecoder;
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

/** Authenticates a client by an application's secret, and then installs the next handler. */
public final class Handshake extends SimpleChannelInboundHandler<ClientFrame.Rpc> {
  /** Allows for a refused AES handshake and the two rounds of SASL. */
  private static final int MAX_REQUESTS = 3;

  /** Starts the AES handshake of older clients, which has a known flaw and is never answered. */
  private static final int OLD_AES_TAG = 0xfa;

  private final FlowControl flow;
  private final FrameDecoder decoder;
  private final Security security;
  private final Function<String, byte[]> secrets;
  private final Function<@Nullable BoundedDecoder, ChannelHandler> admit;
  private @Nullable SaslExchange sasl;
  private int requests;
  private boolean refused;

  /** The registered application that the client has claimed, or empty until it names one. */
  private String application = "";

  /**
   * Creates the handler.
   *
   * @param secrets returns an application's secret, or throws {@link StatusException}
   * @param admit takes the connection's cipher, if it has one, and returns the next handler
   */
  public Handshake(
      FlowControl flow,
      FrameDecoder decoder,
      Security security,
      Function<String, byte[]> secrets,
      Function<@Nullable BoundedDecoder, ChannelHandler> admit) {
    this.flow = flow;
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
      String reason = "Authentication failed: the secret or the kind of encryption is wrong.";
      refuse(request, new StatusException(Status.UNAUTHENTICATED, withSecurity(reason)));
    } catch (StatusException e) {
      refuse(request, e);
    }
  }

  private void answer(ChannelHandlerContext context, ClientFrame.Rpc request)
      throws SaslException, GeneralSecurityException {
    Fields fields = request.fields();
    int tag = fields.readByte();
    if (tag == AesExchange.TAG && security.aes()) {
      byte[] secret = secretOf(fields.readString());
      AesExchange exchange = AesExchange.answer(security, application, secret, fields);
      complete(context, application, request.response(exchange.reply()), exchange.cipher());
    } else if (tag == SaslExchange.TAG && security.sasl()) {
      String claimed = fields.readString();
      if (sasl == null) {
        sasl = new SaslExchange(security, claimed, secretOf(claimed));
      }
      ByteBuffer reply = request.response(sasl.answer(fields));
      if (sasl.isComplete()) {
        complete(context, sasl.application, reply, sasl.cipher());
      } else {
        send(reply, ChannelFutureListener.CLOSE_ON_FAILURE);
      }
    } else if (tag == AesExchange.TAG) {
      offerSasl(request, "This service has " + security);
    } else if (tag == OLD_AES_TAG) {
      String reason =
          withSecurity(
              "The AES handshake of Spark before 3.1.3 is not supported, so both ends need spark.network.crypto.saslFallback.");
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

  private String withSecurity(String reason) {
    return reason + " This service has " + security + ".";
  }

  private byte[] secretOf(String claimed) {
    byte[] secret = secrets.apply(claimed);
    application = claimed;
    return secret;
  }

  /** Fails the request but keeps the connection, so that the client can fall back to SASL. */
  private void offerSasl(ClientFrame.Rpc request, String reason) {
    send(request.failure(reason), ChannelFutureListener.CLOSE_ON_FAILURE);
  }

  private void complete(
      ChannelHandlerContext context,
      String application,
      ByteBuffer reply,
      @Nullable ConnectionCipher cipher) {
    // Bytes that have already arrived would bypass the cipher.
    if (!decoder.isEmpty()) {
      throw StatusException.invalid("The client did not wait for the end of its handshake");
    }
    flow.identify(new Identity(application, 0, ""));
    context.pipeline().replace(this, "requests", admit.apply(cipher));
    send(reply, ChannelFutureListener.CLOSE_ON_FAILURE);
    if (cipher != null) {
      cipher.install(context.pipeline());
    }
  }

  private void refuse(ClientFrame.Rpc request, StatusException failure) {
    refused = true;
    flow.failed(withApplication(failure));
    // A client retries after a closed connection but not after a failure, so when busy, just close.
    if (failure.status() == Status.BUSY) {
      flow.disconnect();
    } else {
      send(request.failure(String.valueOf(failure.getMessage())), ChannelFutureListener.CLOSE);
    }
  }

  /** Adds the claimed application for the log, which would otherwise show only an address. */
  private StatusException withApplication(StatusException failure) {
    String message = application + ": " + failure.getMessage();
    return application.isEmpty()
        ? failure
        : new StatusException(failure.status(), message, failure.getCause());
  }

  private void send(ByteBuffer frame, ChannelFutureListener afterwards) {
    flow.channel().writeAndFlush(Unpooled.wrappedBuffer(frame)).addListener(afterwards);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    refused = true;
    flow.closeOnFailure(withApplication(StatusException.of(cause)));
  }
}
