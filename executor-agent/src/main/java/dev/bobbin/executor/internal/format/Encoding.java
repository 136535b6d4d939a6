package dev.bobbin.executor.internal.format;

import dev.bobbin.block.StorageException;
import dev.bobbin.protocol.internal.settings.Compression;
import java.io.OutputStream;

/**
 * How one container writes bytes.
 *
 * @param maxRecordBytes the largest encoded record, which its memory sets
 */
public record Encoding(Compression compression, Compression inMemory, int maxRecordBytes) {
  public Encoding(Compression everywhere, int maxRecordBytes) {
    this(everywhere, everywhere, maxRecordBytes);
  }

  public FrameWriter framesInMemory(OutputStream out) {
    return new FrameWriter(out, inMemory);
  }

  public FrameWriter frames(OutputStream out) {
    return new FrameWriter(out, compression);
  }

  public ArrayEncoder encoder() {
    return new ArrayEncoder(maxRecordBytes);
  }

  public static StorageException recordTooLarge(String what, int maxRecordBytes) {
    return new StorageException(
        "%s is larger than the limit of %,d bytes. The limit grows with the memory per core: raise --executor-memory, or lower --executor-cores."
            .formatted(what, maxRecordBytes),
        null);
  }
}
