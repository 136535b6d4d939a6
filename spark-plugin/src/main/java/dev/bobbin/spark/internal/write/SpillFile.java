package dev.bobbin.spark.internal.write;

import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;

/** One temporary file for all of a task's spills, each of which lies in partition order. */
final class SpillFile implements Closeable {
  private static final int BUFFER_BYTES = 256 << 10;

  private final File path;
  private final FileChannel file;

  /** For each spill, where each partition starts and where the last one ends. */
  private final List<long[]> spills = new ArrayList<>();

  private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);

  SpillFile(File path) throws IOException {
    this.path = path;
    file =
        FileChannel.open(
            path.toPath(),
            StandardOpenOption.CREATE,
            StandardOpenOption.READ,
            StandardOpenOption.WRITE);
  }

  /** Appends each partition's blocks, and returns their bytes. A spill that fails is not read. */
  long append(List<List<byte[]>> partitions) throws IOException {
    long[] offsets = new long[partitions.size() + 1];
    offsets[0] = file.position();
    OutputStream out = new BufferedOutputStream(Channels.newOutputStream(file), BUFFER_BYTES);
    for (int partition = 0; partition < partitions.size(); partition++) {
      offsets[partition + 1] = offsets[partition];
      for (byte[] block : partitions.get(partition)) {
        out.write(block);
        offsets[partition + 1] += block.length;
      }
    }
    out.flush();
    spills.add(offsets);
    return offsets[partitions.size()] - offsets[0];
  }

  boolean holds(int partition) {
    return spills.stream().anyMatch(offsets -> offsets[partition + 1] > offsets[partition]);
  }

  /** Copies a partition's bytes from all spills, in the order in which they were written. */
  void copy(int partition, OutputStream out) throws IOException {
    for (long[] offsets : spills) {
      long end = offsets[partition + 1];
      for (long position = offsets[partition]; position < end; position += buffer.position()) {
        buffer.clear().limit((int) Math.min(BUFFER_BYTES, end - position));
        if (file.read(buffer, position) < 0) {
          throw new EOFException(path + " ends before byte " + end);
        }
        out.write(buffer.array(), 0, buffer.position());
      }
    }
  }

  /** Deletes the file. */
  @Override
  public void close() throws IOException {
    try (file) {
      Files.deleteIfExists(path.toPath());
    }
  }
}
