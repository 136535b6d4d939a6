package dev.bobbin.service.internal.front.http;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.cache.IndexPage;
import dev.bobbin.service.internal.storage.disk.FileIo;
import dev.bobbin.service.internal.storage.foreign.IndexFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32;

/**
 * The index files of MapReduce and Tez: for each partition an {@code i64} offset, a length before
 * compression and a length in the file, and then an {@code i64} with the CRC32 of all that.
 */
final class SpillIndex implements IndexFormat {
  private static final int ENTRY_BYTES = 3 * Long.BYTES;
  private static final int PAGE_BYTES = IndexPage.PARTITIONS * ENTRY_BYTES;

  /** Bounds a disk thread's step, in which a whole index is read for its checksum. */
  private static final int MAX_PARTITIONS = 1 << 20;

  @Override
  public long partitions(long indexBytes) {
    return indexBytes / ENTRY_BYTES;
  }

  @Override
  public void verify(FileChannel index, long indexBytes, Path name) throws IOException {
    if (indexBytes % ENTRY_BYTES != Long.BYTES) {
      throw StatusException.corrupt(name + " is no index: it has " + indexBytes + " bytes");
    } else if (partitions(indexBytes) > MAX_PARTITIONS) {
      throw StatusException.invalid(name + " has more than " + MAX_PARTITIONS + " partitions");
    }
    long entryBytes = indexBytes - Long.BYTES;
    ByteBuffer buffer = ByteBuffer.allocate((int) Math.min(PAGE_BYTES, indexBytes));
    CRC32 crc = new CRC32();
    for (long position = 0; position < entryBytes; position += PAGE_BYTES) {
      buffer.clear().limit((int) Math.min(PAGE_BYTES, entryBytes - position));
      crc.update(FileIo.read(index, buffer, position));
    }
    FileIo.read(index, buffer.clear().limit(Long.BYTES), entryBytes);
    if (buffer.remaining() < Long.BYTES || buffer.getLong() != crc.getValue()) {
      throw StatusException.corrupt(name + " does not match its checksum");
    }
  }

  @Override
  public IndexPage readPage(FileChannel index, long indexBytes, int page, long dataBytes, Path name)
      throws IOException {
    long position = (long) page * PAGE_BYTES;
    int bytes = (int) Math.min(PAGE_BYTES, indexBytes - Long.BYTES - position);
    ByteBuffer buffer = FileIo.read(index, ByteBuffer.allocate(bytes), position);
    if (buffer.remaining() < bytes) {
      throw StatusException.ioError(name + " was cut while it was being read");
    }
    long[] entries = new long[bytes / Long.BYTES];
    buffer.asLongBuffer().get(entries);
    return IndexPage.ofSegments(entries, page, (int) partitions(indexBytes), dataBytes, name);
  }
}
