package dev.bobbin.service.internal.disk;

import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import java.io.IOException;

/**
 * Part of a block's contents, on its way to a reader. It keeps the file open until it is closed.
 */
public final class FileRange implements Reply.Source {
  /** Below this, copying into a shared buffer costs less than a system call of its own. */
  static final int SENDFILE_BYTES = 32 << 10;

  private final OpenFiles openFiles;
  private final OpenFile file;
  private final long end;
  private long position;
  private boolean closed;

  /** Takes over the caller's reference to the file. */
  FileRange(OpenFiles openFiles, OpenFile file, long start, long end) {
    this.openFiles = openFiles;
    this.file = file;
    this.position = BlockHeader.BYTES + start;
    this.end = BlockHeader.BYTES + end;
  }

  public long remaining() {
    return end - position;
  }

  @Override
  public boolean fill(Batch batch) throws IOException {
    int length = (int) Math.max(0, Math.min(remaining(), batch.room()));
    if (length >= SENDFILE_BYTES) {
      openFiles.load(file, position, length);
      file.retain();
      batch.transfer(
          file.channel(), position, length, () -> openFiles.releaseWithoutBlocking(file));
    } else {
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
