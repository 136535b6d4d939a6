package dev.bobbin.protocol.internal.rpc;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Bounds the direct memory that waits in one client's downloads. Their windows are counted against
 * the heap, so past the bound that is where the bytes go.
 */
final class DirectAllowance {
  /**
   * Within a container's direct memory even if every slice pins eight times its own size, as it
   * may.
   */
  private static final long MAX_BYTES = Math.max(2 << 20, Runtime.getRuntime().maxMemory() / 128);

  private final AtomicLong waiting = new AtomicLong();

  /** Takes over the bytes, and returns them or a copy. */
  ByteBuf admit(ByteBuf bytes) {
    if (bytes.isDirect() && waiting.addAndGet(bytes.readableBytes()) > MAX_BYTES) {
      leave(bytes);
      ByteBuf copy = Unpooled.wrappedBuffer(ByteBufUtil.getBytes(bytes));
      bytes.release();
      return copy;
    }
    return bytes;
  }

  /** Call it before any of the bytes are read. */
  void leave(ByteBuf bytes) {
    if (bytes.isDirect()) {
      waiting.addAndGet(-bytes.readableBytes());
    }
  }
}
