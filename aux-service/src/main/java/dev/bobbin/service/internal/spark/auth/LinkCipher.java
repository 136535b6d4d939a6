package dev.bobbin.service.internal.spark.auth;

import dev.bobbin.service.internal.spark.wire.BoundedDecoder;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.MessageToByteEncoder;
import java.io.IOException;
import java.security.GeneralSecurityException;

/** Encrypts one connection. It sits below the frames, and is the decoder of what arrives. */
abstract class LinkCipher extends BoundedDecoder {
  /** What is sent is cut into messages of at most this. */
  private static final int MESSAGE_BYTES = 60 << 10;

  abstract void encrypt(byte[] plain, ByteBuf out) throws IOException, GeneralSecurityException;

  final void install(ChannelPipeline pipeline) {
    pipeline.addFirst(
        this,
        new MessageToByteEncoder<ByteBuf>() {
          @Override
          protected ByteBuf allocateBuffer(
              ChannelHandlerContext context, ByteBuf plain, boolean direct) {
            return context.alloc().ioBuffer(plain.readableBytes() + 256);
          }

          @Override
          protected void encode(ChannelHandlerContext context, ByteBuf plain, ByteBuf out)
              throws IOException, GeneralSecurityException {
            while (plain.isReadable()) {
              encrypt(bytesOf(plain, Math.min(MESSAGE_BYTES, plain.readableBytes())), out);
            }
          }
        });
  }

  static byte[] bytesOf(ByteBuf in, int count) {
    byte[] bytes = new byte[count];
    in.readBytes(bytes);
    return bytes;
  }
}
