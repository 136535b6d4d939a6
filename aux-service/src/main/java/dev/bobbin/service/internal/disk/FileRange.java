package dev.bobbin.service.internal.disk;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Part of a file, on its way to a reader. It keeps the file open until it is closed. */
public final class FileRange implements Reply.Source {
  /** Below this, copying into a shared buffer costs less than a system call of its own. */
  static final int SENDFILE_BYTES = 32 << 10;

  private final OpenFiles openFiles;
  private final OpenFile file;
  private final long version;
  private final long end;
  private long position;
  private boolean closed;

  /** Takes over the caller's reference to the file. */
  FileRange(OpenFiles openFiles, OpenFile file, long version, long start, long end) {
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

  /**
   * Returns a source of this range as one block, which closes with it. The {@link #version} may
   * come first.
   */
  public Reply.Source asBlock(boolean withVersion) {
    return new Reply.Source() {
      private boolean begun;

      @Override
      public boolean fill(Batch batch) throws IOException {
        if (!begun) {
          begun = true;
          batch.countBlock();
          if (withVersion) {
            batch.write(ByteBuffer.allocate(Long.BYTES).putLong(0, version()));
          }
        }
        return FileRange.this.fill(batch);
      }

      @Override
      public void close() {
        FileRange.this.close();
      }
    };
  }

  /** Returns up to this many of the next bytes, and stays where it is. */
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

  /** Cuts off the next bytes as a range that is closed on its own. */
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

  @Override
  public boolean fill(Batch batch) throws IOException {
    int length = (int) Math.min(remaining(), batch.roomToTransfer());
    if (length >= SENDFILE_BYTES && openFiles.keepsUpWithClosing()) {
      openFiles.load(file, position, length);
      file.retain();
      batch.transfer(
          file.channel(), position, length, () -> openFiles.releaseWithoutBlocking(file));
    } else {
      length = (int) Math.max(0, Math.min(remaining(), batch.room()));
      batch.read(file.channel(), position, length);
    }
    position += length;
    return position < end;
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      openFiles.release(file);
    }
  }
}
