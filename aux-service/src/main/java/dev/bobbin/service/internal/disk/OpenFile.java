package dev.bobbin.service.internal.disk;

import java.nio.channels.FileChannel;
import java.util.concurrent.atomic.AtomicInteger;

/** A file that is shared by readers, and closed after the last of them. */
class OpenFile {
  private final FileChannel channel;
  private final AtomicInteger references = new AtomicInteger(1);

  /** The caller holds the first reference. */
  OpenFile(FileChannel channel) {
    this.channel = channel;
  }

  final FileChannel channel() {
    return channel;
  }

  /** Takes a reference, unless the last one has gone. */
  final boolean retain() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  /** Gives a reference back, and returns whether it was the last. */
  final boolean release() {
    return references.decrementAndGet() == 0;
  }
}
