package dev.bobbin.service.internal.front.spark.auth;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.front.spark.wire.FrameDecoder;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.List;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;

/** SASL's encryption. A message is an {@code i64} length that counts itself, and its bytes. */
final class SaslCipher extends ConnectionCipher {
  private final SaslServer sasl;

  SaslCipher(SaslServer sasl) {
    this.sasl = sasl;
  }

  @Override
  void encrypt(byte[] plain, ByteBuf out) throws SaslException {
    byte[] wrapped = sasl.wrap(plain, 0, plain.length);
    out.writeLong((long) Long.BYTES + wrapped.length).writeBytes(wrapped);
  }

  @Override
  protected void take(ByteBuf in, List<Object> out) throws SaslException {
    byte[] wrapped = readFrame(in, FrameDecoder.MAX_FRAME_BYTES);
    if (wrapped != null) {
      byte[] plain = sasl.unwrap(wrapped, 0, wrapped.length);
      // The JDK reports a wrong MAC by returning no bytes.
      if (plain.length == 0) {
        throw StatusException.corrupt("An encrypted message was changed on its way");
      }
      out.add(Unpooled.wrappedBuffer(plain));
    }
  }
}
