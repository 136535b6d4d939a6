package dev.bobbin.protocol.internal.rpc;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.util.UncheckedBooleanSupplier;
import java.util.function.IntSupplier;

/** Sizes a connection's read buffers to its traffic, up to its current share of memory. */
final class ReadBuffers extends AdaptiveRecvByteBufAllocator {
  private static final int MAX_READ_BYTES = 256 << 10;

  private volatile IntSupplier limit;

  ReadBuffers(int limit) {
    super(256, 2 << 10, MAX_READ_BYTES);
    this.limit = () -> limit;
  }

  void limitTo(IntSupplier bytes) {
    limit = bytes;
  }

  @Override
  @SuppressWarnings("deprecation") // Netty's signature.
  public Handle newHandle() {
    return new Limited((ExtendedHandle) super.newHandle());
  }

  private final class Limited extends DelegatingHandle implements ExtendedHandle {
    private final ExtendedHandle adaptive;

    Limited(ExtendedHandle adaptive) {
      super(adaptive);
      this.adaptive = adaptive;
    }

    @Override
    public ByteBuf allocate(ByteBufAllocator allocator) {
      return allocator.ioBuffer(Math.min(guess(), limit.getAsInt()));
    }

    @Override
    public boolean continueReading(UncheckedBooleanSupplier maybeMoreData) {
      return adaptive.continueReading(maybeMoreData);
    }
  }
}
