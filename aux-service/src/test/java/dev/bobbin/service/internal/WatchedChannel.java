package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.Io;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;

/**
 * A file that is being written. It takes each buffer in two writes, so that a hook sees it torn
 * too.
 */
final class WatchedChannel extends FileChannel {
  private final FileChannel real;
  private final Io.Action beforeWrite;
  private final Io.Action beforeForce;
  private boolean torn;

  WatchedChannel(FileChannel real, Io.Action beforeWrite, Io.Action beforeForce) {
    this.real = real;
    this.beforeWrite = beforeWrite;
    this.beforeForce = beforeForce;
  }

  @Override
  public int write(ByteBuffer bytes, long position) throws IOException {
    beforeWrite.run();
    torn = !torn && bytes.remaining() > 1;
    int written =
        real.write(
            bytes.slice(bytes.position(), torn ? bytes.remaining() / 2 : bytes.remaining()),
            position);
    bytes.position(bytes.position() + written);
    return written;
  }

  @Override
  public int write(ByteBuffer bytes) throws IOException {
    int written = write(bytes, real.position());
    real.position(real.position() + written);
    return written;
  }

  @Override
  public long size() throws IOException {
    return real.size();
  }

  @Override
  public void force(boolean metadata) throws IOException {
    beforeForce.run();
    real.force(metadata);
  }

  @Override
  protected void implCloseChannel() throws IOException {
    real.close();
  }

  @Override
  public long write(ByteBuffer[] sources, int offset, int length) {
    throw new UnsupportedOperationException();
  }

  @Override
  public int read(ByteBuffer target) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long read(ByteBuffer[] targets, int offset, int length) {
    throw new UnsupportedOperationException();
  }

  @Override
  public int read(ByteBuffer target, long position) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long position() {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileChannel position(long position) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileChannel truncate(long size) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long transferTo(long position, long count, WritableByteChannel target) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long transferFrom(ReadableByteChannel source, long position, long count) {
    throw new UnsupportedOperationException();
  }

  @Override
  public MappedByteBuffer map(MapMode mode, long position, long size) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileLock lock(long position, long size, boolean shared) {
    throw new UnsupportedOperationException();
  }

  @Override
  public FileLock tryLock(long position, long size, boolean shared) throws IOException {
    return real.tryLock(position, size, shared);
  }
}
