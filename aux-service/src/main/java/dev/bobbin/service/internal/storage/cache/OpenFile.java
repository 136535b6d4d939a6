package dev.bobbin.service.internal.storage.cache;

import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/** A file that is shared by readers, and closed after the last of them. */
public class OpenFile {
  final Path path;
  private final FileChannel channel;
  private final AtomicInteger references = new AtomicInteger(1);

  /** Wraps an open channel. The caller holds the first reference. */
  public OpenFile(Path path, FileChannel channel) {
    this.path = path;
    this.channel = channel;
  }

  public final FileChannel channel() {
    return channel;
  }

  /** Takes a reference, and returns false if the file has already been closed. */
  public final boolean retain() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  /** Releases a reference, and returns whether it was the last. */
  final boolean release() {
    return references.decrementAndGet() == 0;
  }
}
