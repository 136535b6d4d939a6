package dev.bobbin.job.internal.schedule;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.bobbin.protocol.internal.Io;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.function.Supplier;

/**
 * The bulk of a job's lineage: stages' code and partitions' digests. It is on the driver's disk, so
 * that a long job does not fill its heap.
 */
final class LineageFile implements Closeable {
  /** Not a channel, which an interrupt of the job's own thread would close. */
  private final RandomAccessFile file;

  private long end;

  LineageFile(Path path) throws IOException {
    file = new RandomAccessFile(path.toFile(), "rw");
    file.setLength(0);
  }

  /** Returns the offset of this many new bytes, which are zero. */
  synchronized long allocate(long bytes) {
    end += bytes;
    Io.run(() -> file.setLength(end));
    return end - bytes;
  }

  /** Stores some bytes, and returns what reads them back. */
  Supplier<ByteString> keep(ByteString bytes) {
    int length = bytes.size();
    long offset = allocate(length);
    write(offset, bytes.toByteArray());
    return () -> UnsafeByteOperations.unsafeWrap(read(offset, length));
  }

  synchronized void write(long offset, byte[] bytes) {
    Io.run(
        () -> {
          file.seek(offset);
          file.write(bytes);
        });
  }

  synchronized byte[] read(long offset, int length) {
    byte[] bytes = new byte[length];
    Io.run(
        () -> {
          file.seek(offset);
          file.readFully(bytes);
        });
    return bytes;
  }

  @Override
  public synchronized void close() throws IOException {
    file.close();
  }
}
