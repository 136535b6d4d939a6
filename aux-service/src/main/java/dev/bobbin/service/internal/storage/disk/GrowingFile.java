package dev.bobbin.service.internal.storage.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** A file being written. It grows only within its application's quota and its disk's reserve. */
public final class GrowingFile implements Closeable {
  /** The bytes that are written between two checks of the free space. */
  public static final int STRIDE_BYTES = 1 << 20;

  private final LocalDisk disk;
  private final Quota quota;
  private final boolean optional;
  private final FileChannel channel;
  private long charged;
  private long unchecked;
  private boolean failed;

  public GrowingFile(Path path, LocalDisk disk, Quota quota, boolean optional) throws IOException {
    this.disk = disk;
    this.quota = quota;
    this.optional = optional;
    try {
      charged = Files.size(path);
      channel = FileChannel.open(path, StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw disk.failed(e);
    }
  }

  public void write(ByteBuffer bytes, long position) throws IOException {
    long end = position + bytes.remaining();
    if (end > charged) {
      quota.charge(disk, end - charged, optional);
      charged = end;
    }
    failed = true;
    try {
      unchecked += bytes.remaining();
      if (unchecked > STRIDE_BYTES) {
        unchecked = 0;
        if (!disk.hasRoom(STRIDE_BYTES)) {
          throw LocalDisk.noRoom(disk.root + " is full");
        }
      }
      while (bytes.hasRemaining()) {
        position += channel.write(bytes, position);
      }
      failed = false;
    } catch (IOException e) {
      throw disk.failed(e);
    }
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      if (failed && channel.isOpen()) {
        quota.adjust(disk, channel.size() - charged);
      }
    }
  }
}
