package dev.bobbin.service.internal.storage.cache;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.disk.FileIo;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** A range of a file, with a read position. It keeps the file open until it is closed. */
public final class FileRange implements AutoCloseable {
  private final OpenFiles openFiles;
  private final OpenFile file;
  private final long version;
  private final long end;
  private long position;
  private boolean closed;

  /** Creates a range, which takes over the caller's reference to the file. */
  public FileRange(OpenFiles openFiles, OpenFile file, long version, long start, long end) {
    this.openFiles = openFiles;
    this.file = file;
    this.version = version;
    this.position = start;
    this.end = end;
  }

  public long remaining() {
    return end - position;
  }

  /** Returns a number that tells this file from any other of its name. */
  public long version() {
    return version;
  }

  public FileChannel channel() {
    return file.channel();
  }

  public long position() {
    return position;
  }

  /** Returns up to this many of the next bytes, without advancing. */
  public ByteBuffer peek(int bytes) throws IOException {
    return readAhead(ByteBuffer.allocate((int) Math.min(bytes, remaining())));
  }

  /** Fills an empty buffer with the next bytes, or with the rest, and flips it. */
  public void read(ByteBuffer buffer) throws IOException {
    skip(readAhead(buffer.limit((int) Math.min(buffer.limit(), remaining()))).remaining());
  }

  public void skip(long bytes) {
    if (bytes < 0 || bytes > remaining()) {
      throw StatusException.corrupt(
          "A file has " + remaining() + " bytes where " + bytes + " should be");
    }
    position += bytes;
  }

  /** Splits off the next bytes as a range that is closed separately. */
  public FileRange take(long bytes) {
    long start = position;
    skip(bytes);
    file.retain();
    return new FileRange(openFiles, file, version, start, start + bytes);
  }

  private ByteBuffer readAhead(ByteBuffer buffer) throws IOException {
    int wanted = buffer.remaining();
    if (wanted == 0 || FileIo.read(file.channel(), buffer, position).remaining() < wanted) {
      throw StatusException.corrupt("A file ends before byte " + (position + wanted));
    }
    return buffer;
  }

  /** Returns whether {@link #pin} may be called now. If not, the caller must copy the bytes. */
  public boolean canPin() {
    return openFiles.keepsUpWithClosing();
  }

  /**
   * Prepares the next bytes for an event loop to send: loads them into the page cache, and keeps
   * the file open until the returned action runs. That action never blocks.
   */
  public Runnable pin(int length) throws IOException {
    openFiles.prefetch(file, position, length);
    file.retain();
    return () -> openFiles.releaseWithoutBlocking(file);
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      openFiles.release(file);
    }
  }
}
