package dev.bobbin.job.internal.executor;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Reads Hadoop's {@code .lz4} and {@code .snappy} files. Each block is its uncompressed length and
 * then length-prefixed chunks. Hadoop's own reader allocates any length that it finds, and treats
 * truncation or a failed read as the end of the file.
 */
final class HadoopBlockStream extends InputStream {
  /** Decodes a chunk into an array and returns its length, or fails if it does not fit. */
  @FunctionalInterface
  interface ChunkDecoder {
    int decode(byte[] chunk, byte[] plain) throws IOException;
  }

  private final InputStream in;
  private final ChunkDecoder decoder;
  private final String limitKey;
  private final String command;
  private final ByteBuffer plain;
  private int leftInBlock;

  /** {@code command} names the tool that uses the same extension for another format. */
  HadoopBlockStream(
      InputStream in, ChunkDecoder decoder, int maxChunkBytes, String limitKey, String command) {
    this.in = in;
    this.decoder = decoder;
    this.limitKey = limitKey;
    this.command = command;
    plain = ByteBuffer.allocate(maxChunkBytes).limit(0);
  }

  @Override
  public int read() throws IOException {
    return fill() ? Byte.toUnsignedInt(plain.get()) : -1;
  }

  @Override
  public int read(byte[] into, int from, int count) throws IOException {
    if (count > 0 && !fill()) {
      return -1;
    }
    int read = Math.min(count, plain.remaining());
    plain.get(into, from, read);
    return read;
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  private boolean fill() throws IOException {
    while (!plain.hasRemaining()) {
      if (leftInBlock > 0) {
        readChunk();
      } else {
        byte[] header = in.readNBytes(Integer.BYTES);
        if (header.length == 0) {
          return false;
        }
        leftInBlock = length(header);
      }
    }
    return true;
  }

  private void readChunk() throws IOException {
    int length = length(in.readNBytes(Integer.BYTES));
    if (length > plain.capacity()) {
      throw malformed(
          "a chunk claims %d bytes, and %s is %d".formatted(length, limitKey, plain.capacity()),
          null);
    }
    byte[] chunk = new byte[length];
    if (in.readNBytes(chunk, 0, length) < length) {
      throw truncated();
    }
    try {
      plain.clear().limit(decoder.decode(chunk, plain.array()));
    } catch (IOException | RuntimeException e) {
      throw malformed("a chunk does not decode to at most the bytes of " + limitKey, e);
    }
    leftInBlock -= plain.remaining();
    if (leftInBlock < 0) {
      throw malformed("a block is longer than it says", null);
    }
  }

  private int length(byte[] bytes) throws IOException {
    if (bytes.length < Integer.BYTES) {
      throw truncated();
    }
    int length = ByteBuffer.wrap(bytes).getInt();
    if (length < 0) {
      throw malformed("a length is negative", null);
    }
    return length;
  }

  private static IOException truncated() {
    return new EOFException("it ends in the middle of a block");
  }

  private IOException malformed(String detail, @Nullable Exception cause) {
    return new IOException(
        ("it is damaged, or not in Hadoop's format (%s). If the %s command wrote it, unpack it"
                + " first, or pack it with zstd or gzip.")
            .formatted(detail, command),
        cause);
  }
}
