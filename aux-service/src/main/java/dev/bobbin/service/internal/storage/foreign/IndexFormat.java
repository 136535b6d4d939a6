package dev.bobbin.service.internal.storage.foreign;

import dev.bobbin.service.internal.storage.cache.IndexPage;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Reads an engine's index files, which say where each partition lies in a data file. */
public interface IndexFormat {
  /** Returns how many partitions an index of this size has. */
  long partitions(long indexBytes);

  /**
   * Checks a whole index, where its pages cannot check themselves. It precedes {@link #readPage}.
   */
  default void verify(FileChannel index, long indexBytes, Path name) throws IOException {}

  /**
   * Reads one page of an index.
   *
   * @throws dev.bobbin.block.StorageException if the index is damaged, or does not fit a data file
   *     of {@code dataBytes}
   */
  IndexPage readPage(FileChannel index, long indexBytes, int page, long dataBytes, Path name)
      throws IOException;
}
