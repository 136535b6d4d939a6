package dev.bobbin.service.internal.front.spark.wire;

import dev.bobbin.protocol.internal.StatusException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.List;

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

  /**
   * Returns the {@code i64} length at the start of the input, which counts itself, after checking
   * it against a limit.
   */
  protected static int lengthAt(ByteBuf in, int limit) {
    long length = in.getLong(in.readerIndex());
    if (length <= Long.BYTES || length > limit) {
      throw StatusException.invalid(
          "Refused a frame of %d bytes; the limit is %d. Is this a Spark client, with the NodeManager's security settings?"
              .formatted(length, limit));
    }
    return (int) length;
  }
}
