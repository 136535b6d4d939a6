package dev.bobbin.service.internal.disk;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/** A block's file with its verified header, shared by readers and closed after the last of them. */
final class OpenFile {
  private final FileChannel channel;
  private final BlockHeader header;
  private final AtomicInteger references = new AtomicInteger(1);

  /**
   * Spares most reads a look-up. It is weak, so that the index cache alone decides what is kept.
   */
  volatile WeakReference<IndexPage> lastPage = new WeakReference<>(null);

  /** The caller holds the first reference. */
  OpenFile(Path path, String name) throws IOException {
    channel = FileChannel.open(path);
    try {
      header = BlockHeader.read(channel, name);
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  FileChannel channel() {
    return channel;
  }

  BlockHeader header() {
    return header;
  }

  /** Takes a reference, unless the last one has gone. */
  boolean retain() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  /** Gives a reference back, and returns whether it was the last. */
  boolean release() {
    return references.decrementAndGet() == 0;
  }
}
