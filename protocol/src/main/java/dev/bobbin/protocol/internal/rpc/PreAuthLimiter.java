package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.Status;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.security.GeneralSecurityException;
import org.apache.hadoop.security.ssl.SSLFactory;
import org.jspecify.annotations.Nullable;

/**
 * Limits what a caller may send before it has authenticated, and starts TLS. It is the first
 * handler of a server's connection until then.
 */
final class PreAuthLimiter extends ChannelInboundHandlerAdapter {
  private static final int MAX_PLAIN_BYTES = 2 << 10;

  /** The limit with TLS, which leaves room for a client's certificate chain. */
  private static final int MAX_TLS_BYTES = 12 << 10;

  /** The first byte of a TLS connection. No packet of Bobbin's starts with it. */
  private static final byte TLS_HANDSHAKE = 22;

  private final @Nullable Tls tls;
  private int received;

  PreAuthLimiter(@Nullable Tls tls) {
    this.tls = tls;
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message)
      throws IOException, GeneralSecurityException {
    ByteBuf bytes = (ByteBuf) message;
    try {
      if (received == 0 && bytes.isReadable()) {
        begin(context, bytes.getByte(bytes.readerIndex()) == TLS_HANDSHAKE);
      }
      received += bytes.readableBytes();
      if (received > (tls == null ? MAX_PLAIN_BYTES : MAX_TLS_BYTES)) {
        throw StatusException.invalid("Too many bytes before authentication");
      }
      context.fireChannelRead(bytes.retain());
    } finally {
      bytes.release();
    }
  }

  private void begin(ChannelHandlerContext context, boolean encrypted)
      throws IOException, GeneralSecurityException {
    if (encrypted != (tls != null)) {
      // Exceed the limit, so that all further input is refused too.
      received = Integer.MAX_VALUE / 2;
      throw mismatch(tls != null);
    } else if (tls != null) {
      context.pipeline().addAfter(context.name(), "tls", tls.newHandler(SSLFactory.Mode.SERVER));
    }
  }

  static StatusException mismatch(boolean serverHasTls) {
    return new StatusException(
        Status.UNAUTHENTICATED,
        "TLS is %s at the server and %s at the client. Set %s alike for the NodeManagers and the application."
            .formatted(
                serverHasTls ? "on" : "off", serverHasTls ? "off" : "on", Settings.TLS.key()));
  }
}
