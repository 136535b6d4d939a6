package dev.bobbin.executor.internal.memory;

import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.executor.internal.io.BulkOutputStream;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Read-only bytes in many small buffers, so they need no contiguous memory and have no limit. */
public final class ChunkedByteBuffer {
  /** The overhead of a chunk: a buffer object, an array header and a list slot. */
  private static final int CHUNK_OVERHEAD_BYTES = 80;

  private final List<ByteBuffer> chunks;
  private final long footprint;

  private ChunkedByteBuffer(List<ByteBuffer> chunks, long footprint) {
    this.chunks = chunks;
    this.footprint = footprint;
  }

  /** Returns the memory that the chunks take, overhead included. */
  public long footprint() {
    return footprint;
  }

  public long size() {
    return chunks.stream().mapToLong(ByteBuffer::remaining).sum();
  }

  public InputStream open() {
    return BulkInputStream.concat(chunks.iterator(), ByteBuffer::duplicate, () -> {});
  }

  /** Copies each write into a chunk of exactly its size. It suits writes of whole frames. */
  public static final class Builder extends BulkOutputStream {
    private final List<ByteBuffer> chunks = new ArrayList<>();
    private long footprint;

    @Override
    public void write(byte[] bytes, int offset, int length) {
      add(ByteBuffer.wrap(Arrays.copyOfRange(bytes, offset, offset + length)));
    }

    /** Adds a chunk without copying it. */
    void add(ByteBuffer chunk) {
      chunks.add(chunk.asReadOnlyBuffer());
      footprint += chunk.capacity() + CHUNK_OVERHEAD_BYTES;
    }

    public long footprint() {
      return footprint;
    }

    /** Returns a buffer that takes over the chunks, without copying them. */
    public ChunkedByteBuffer build() {
      return new ChunkedByteBuffer(chunks, footprint);
    }
  }
}
