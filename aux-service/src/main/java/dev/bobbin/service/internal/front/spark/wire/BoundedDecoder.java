package dev.bobbin.service.internal.front.spark.wire;

import dev.bobbin.protocol.internal.StatusException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A decoder that reports how much memory it holds, and decodes nothing more once it has failed. */
public abstract class BoundedDecoder extends ByteToMessageDecoder {
  private boolean failed;

  /** Decodes as much of the input as is complete. */
  protected abstract void take(ByteBuf in, List<Object> out)
      throws IOException, GeneralSecurityException;

  @Override
  protected final void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out)
      throws IOException, GeneralSecurityException {
    if (failed) {
      in.skipBytes(in.readableBytes());
      return;
    }
    failed = true;
    take(in, out);
    failed = false;
  }

  /** Returns the memory that an unfinished message holds. */
  public final int gatheredBytes() {
    return internalBuffer().capacity();
  }

  public final boolean isEmpty() {
    return !internalBuffer().isReadable();
  }

  /** Reads a frame after its {@code i64} length, which counts itself. Null if it is incomplete. */
  protected static byte @Nullable [] readFrame(ByteBuf in, int limit) {
    if (in.readableBytes() < Long.BYTES) {
      return null;
    }
    long length = in.getLong(in.readerIndex());
    if (length <= Long.BYTES || length > limit) {
      throw StatusException.invalid(
          "Refused a frame of %d bytes; the limit is %d. Is this a Spark client, with the NodeManager's security settings?"
              .formatted(length, limit));
    }
    return in.readableBytes() < length
        ? null
        : bytesOf(in.skipBytes(Long.BYTES), (int) length - Long.BYTES);
  }

  protected static byte[] bytesOf(ByteBuf in, int count) {
    byte[] bytes = new byte[count];
    in.readBytes(bytes);
    return bytes;
  }
}
