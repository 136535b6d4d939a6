package dev.bobbin.job.internal.schedule;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.bobbin.protocol.internal.Io;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.function.Supplier;

/** Keeps stages' code and digests on disk, so that a long job does not fill the driver's heap. */
final class LineageFile implements Closeable {
  /** This is not a FileChannel, which an interrupt of the job's thread would close. */
  @GuardedBy("this")
  private final RandomAccessFile file;

  LineageFile(Path path) throws IOException {
    file = new RandomAccessFile(path.toFile(), "rw");
    file.setLength(0);
  }

  /** Appends this many zero bytes, and returns their offset. */
  synchronized long allocate(long bytes) throws IOException {
    long offset = file.length();
    file.setLength(offset + bytes);
    return offset;
  }

  /** Stores bytes, and returns a supplier that reads them back. */
  Supplier<ByteString> store(ByteString bytes) throws IOException {
    int length = bytes.size();
    long offset = allocate(length);
    write(offset, bytes.toByteArray());
    return () -> UnsafeByteOperations.unsafeWrap(Io.call(() -> read(offset, length)));
  }

  synchronized void write(long offset, byte[] bytes) throws IOException {
    file.seek(offset);
    file.write(bytes);
  }

  synchronized byte[] read(long offset, int length) throws IOException {
    byte[] bytes = new byte[length];
    file.seek(offset);
    file.readFully(bytes);
    return bytes;
  }

  @Override
  public synchronized void close() throws IOException {
    file.close();
  }
}
