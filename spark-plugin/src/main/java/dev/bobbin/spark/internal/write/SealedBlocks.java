package dev.bobbin.spark.internal.write;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Each partition's encoded blocks, in order: first those that were spilled, and then those in
 * memory. Any of the task's threads may spill them.
 */
final class SealedBlocks implements Closeable {
  /** The memory of an array's header and of its place in a list. */
  private static final int BLOCK_OVERHEAD_BYTES = 24;

  private final Supplier<File> spillPath;

  @GuardedBy("this")
  private final List<List<byte[]>> partitions;

  @GuardedBy("this")
  private @Nullable SpillFile spills;

  /** Changed under the lock, and read without it for each new block. */
  private volatile long bytes;

  SealedBlocks(int partitions, Supplier<File> spillPath) {
    this.spillPath = spillPath;
    this.partitions = new ArrayList<>(Collections.nCopies(partitions, List.of()));
  }

  /** Returns the memory that the blocks take. */
  long bytes() {
    return bytes;
  }

  synchronized void add(int partition, byte[] block) {
    if (partitions.get(partition).isEmpty()) {
      partitions.set(partition, new ArrayList<>(1));
    }
    partitions.get(partition).add(block);
    bytes += block.length + BLOCK_OVERHEAD_BYTES;
  }

  /** Moves all blocks to disk, and returns the bytes written. */
  synchronized long spill() throws IOException {
    if (bytes == 0) {
      return 0;
    }
    if (spills == null) {
      spills = new SpillFile(spillPath.get());
    }
    long written = spills.append(partitions);
    dropBlocks();
    return written;
  }

  synchronized boolean holds(int partition) {
    return !partitions.get(partition).isEmpty() || (spills != null && spills.holds(partition));
  }

  synchronized void copy(int partition, OutputStream out) throws IOException {
    if (spills != null) {
      spills.copy(partition, out);
    }
    for (byte[] block : partitions.get(partition)) {
      out.write(block);
    }
  }

  @GuardedBy("this")
  private void dropBlocks() {
    Collections.fill(partitions, List.of());
    bytes = 0;
  }

  @Override
  public synchronized void close() throws IOException {
    dropBlocks();
    if (spills != null) {
      spills.close();
      spills = null;
    }
  }
}
