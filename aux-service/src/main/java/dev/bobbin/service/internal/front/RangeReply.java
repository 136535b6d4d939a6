package dev.bobbin.service.internal.front;

import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Sends a range of a file as one block, and closes the range with itself. */
public final class RangeReply implements Reply.Source {
  /** Below this, copying into a shared buffer costs less than a {@code sendfile} call. */
  public static final int SENDFILE_BYTES = 32 << 10;

  private final FileRange range;
  private final boolean withVersion;
  private boolean begun;

  /** Creates the reply. With {@code withVersion}, the range's version is sent before its bytes. */
  public RangeReply(FileRange range, boolean withVersion) {
    this.range = range;
    this.withVersion = withVersion;
  }

  /** Moves as much of a range as fits into a batch, and returns whether more remains. */
  public static boolean send(FileRange range, Batch batch) throws IOException {
    int length = (int) Math.min(range.remaining(), batch.roomToTransfer());
    if (length >= SENDFILE_BYTES && range.canPin()) {
      batch.transfer(range.channel(), range.position(), length, range.pin(length));
    } else {
      length = (int) Math.max(0, Math.min(range.remaining(), batch.room()));
      batch.read(range.channel(), range.position(), length);
    }
    range.skip(length);
    return range.remaining() > 0;
  }

  @Override
  public boolean fill(Batch batch) throws IOException {
    if (!begun) {
      begun = true;
      batch.countBlock();
      if (withVersion) {
        batch.write(ByteBuffer.allocate(Long.BYTES).putLong(0, range.version()));
      }
    }
    return send(range, batch);
  }

  @Override
  public void close() {
    range.close();
  }
}
