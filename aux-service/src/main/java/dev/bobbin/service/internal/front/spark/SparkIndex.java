package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.cache.IndexPage;
import dev.bobbin.service.internal.storage.disk.FileIo;
import dev.bobbin.service.internal.storage.foreign.IndexFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Spark's index files: an {@code i64} offset for each partition, and one for the end. */
public final class SparkIndex implements IndexFormat {
  @Override
  public long partitions(long indexBytes) {
    return indexBytes / Long.BYTES - 1;
  }

  @Override
  public IndexPage readPage(FileChannel index, long indexBytes, int page, long dataBytes, Path name)
      throws IOException {
    if (indexBytes % Long.BYTES != 0 || indexBytes / Long.BYTES > Integer.MAX_VALUE) {
      throw StatusException.corrupt(name + " is no index: it has " + indexBytes + " bytes");
    }
    ByteBuffer offsets = ByteBuffer.allocate((IndexPage.PARTITIONS + 1) * Long.BYTES);
    FileIo.read(index, offsets, (long) page * IndexPage.PARTITIONS * Long.BYTES);
    return IndexPage.of(offsets, page, (int) partitions(indexBytes), dataBytes, name);
  }
}
