package dev.bobbin.protocol.internal.rpc;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Limits the direct memory that is queued in one client's downloads. Bytes beyond the limit are
 * copied to the heap, where the downloads' windows are already budgeted.
 */
final class DirectMemoryLimiter {
  /** Fits a container's direct memory even if each slice pins eight times its size, as it can. */
  private static final long MAX_BYTES = Math.max(2 << 20, Runtime.getRuntime().maxMemory() / 128);

  private final AtomicLong queuedBytes = new AtomicLong();

  /** Takes ownership of bytes that are about to be queued, and returns them or a heap copy. */
  ByteBuf enqueued(ByteBuf bytes) {
    if (bytes.isDirect() && queuedBytes.addAndGet(bytes.readableBytes()) > MAX_BYTES) {
      dequeued(bytes);
      ByteBuf copy = Unpooled.wrappedBuffer(ByteBufUtil.getBytes(bytes));
      bytes.release();
      return copy;
    }
    return bytes;
  }

  /** Stops counting bytes that have left the queue. Call it before reading any of them. */
  void dequeued(ByteBuf bytes) {
    if (bytes.isDirect()) {
      queuedBytes.addAndGet(-bytes.readableBytes());
    }
  }
}
