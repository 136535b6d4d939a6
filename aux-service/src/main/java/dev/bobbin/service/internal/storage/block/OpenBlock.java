package dev.bobbin.service.internal.storage.block;

import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.cache.IndexPage;
import dev.bobbin.service.internal.storage.cache.OpenFile;
import dev.bobbin.service.internal.storage.cache.OpenFiles;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** A block's open file, with its verified header. */
final class OpenBlock extends OpenFile {
  final BlockHeader header;

  /** The page read last, to save a cache look-up. It is weak, so that the cache's bound holds. */
  volatile WeakReference<IndexPage> lastPage = new WeakReference<>(null);

  private OpenBlock(Path path, FileChannel channel, BlockHeader header) {
    super(path, channel);
    this.header = header;
  }

  static OpenBlock open(DiskBlockManager files, String name) throws IOException {
    Path path = files.get(name);
    FileChannel channel;
    try {
      channel = FileChannel.open(path);
    } catch (NoSuchFileException removedMeanwhile) {
      throw DiskBlockManager.notFound(name);
    }
    try {
      return new OpenBlock(path, channel, BlockHeader.read(channel, name));
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  /** Returns a range of the contents. The range takes over the caller's reference. */
  FileRange range(OpenFiles openFiles, long start, long end) {
    return new FileRange(
        openFiles, this, header.stamp(), BlockHeader.BYTES + start, BlockHeader.BYTES + end);
  }
}
