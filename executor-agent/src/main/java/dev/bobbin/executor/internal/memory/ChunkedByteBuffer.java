package dev.bobbin.executor.internal.memory;

import dev.bobbin.executor.internal.format.BulkInputStream;
import dev.bobbin.executor.internal.format.BulkOutputStream;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/**
 * Read-only bytes in many small buffers, so that their size has no limit and needs no large free
 * range.
 */
public final class ChunkedByteBuffer {
  /** A buffer object, an array header and a list slot. */
  private static final int CHUNK_OVERHEAD_BYTES = 80;

  private final List<ByteBuffer> chunks;
  private final long footprint;

  private ChunkedByteBuffer(List<ByteBuffer> chunks, long footprint) {
    this.chunks = chunks;
    this.footprint = footprint;
  }

  /** Returns the memory that it takes. */
  public long footprint() {
    return footprint;
  }

  public long size() {
    return chunks.stream().mapToLong(ByteBuffer::remaining).sum();
  }

  public InputStream open() {
    Iterator<ByteBuffer> rest = chunks.iterator();
    return new BulkInputStream() {
      private ByteBuffer chunk = ByteBuffer.allocate(0);

      @Override
      protected int readSome(byte[] target, int offset, int length) {
        while (!chunk.hasRemaining()) {
          if (!rest.hasNext()) {
            return -1;
          }
          chunk = rest.next().duplicate();
        }
        int count = Math.min(length, chunk.remaining());
        chunk.get(target, offset, count);
        return count;
      }
    };
  }

  /** Makes a chunk of each write, which suits whole frames: none has unused room. */
  public static final class Builder extends BulkOutputStream {
    private final List<ByteBuffer> chunks = new ArrayList<>();
    private long footprint;

    @Override
    public void write(byte[] bytes, int offset, int length) {
      add(ByteBuffer.wrap(Arrays.copyOfRange(bytes, offset, offset + length)));
    }

    /** Takes a chunk as it is. */
    void add(ByteBuffer chunk) {
      chunks.add(chunk.asReadOnlyBuffer());
      footprint += chunk.capacity() + CHUNK_OVERHEAD_BYTES;
    }

    public long footprint() {
      return footprint;
    }

    /** Hands the chunks over without copying them. */
    public ChunkedByteBuffer build() {
      return new ChunkedByteBuffer(chunks, footprint);
    }
  }
}
