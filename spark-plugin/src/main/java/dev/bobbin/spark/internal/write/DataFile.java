package dev.bobbin.spark.internal.write;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/** Writes a map's partitions end to end, and notes the length and the checksum of each. */
final class DataFile extends OutputStream {
  private static final int BUFFER_BYTES = 128 << 10;

  final long[] lengths;

  /** Empty if the job writes no checksums, as Spark's commit expects. */
  final long[] checksums;

  private final OutputStream file;
  private final @Nullable Checksum checksum;
  private int partition;

  DataFile(File path, int partitions, @Nullable Checksum checksum) throws IOException {
    this.checksum = checksum;
    lengths = new long[partitions];
    checksums = new long[checksum == null ? 0 : partitions];
    // Spark may have created the file. Truncating it would make ext4 write it to disk at its close.
    file = new BufferedOutputStream(new FileOutputStream(path, true), BUFFER_BYTES);
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    lengths[partition] += length;
    if (checksum != null) {
      checksum.update(bytes, offset, length);
    }
    file.write(bytes, offset, length);
  }

  /** Ends the current partition, which may be empty. */
  void endPartition() {
    if (checksum != null) {
      checksums[partition] = checksum.getValue();
      checksum.reset();
    }
    partition++;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
