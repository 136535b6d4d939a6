package dev.bobbin.service.internal.disk;

import dev.bobbin.block.BlockId;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;

/** A block's open file, with its verified header. */
final class OpenBlock extends OpenFile {
  private final BlockHeader header;

  /**
   * Spares most reads a look-up. It is weak, so that the index cache alone decides what is kept.
   */
  volatile WeakReference<IndexPage> lastPage = new WeakReference<>(null);

  private OpenBlock(FileChannel channel, BlockHeader header) {
    super(channel);
    this.header = header;
  }

  static OpenBlock open(DiskBlockManager files, BlockId block) throws IOException {
    FileChannel channel;
    try {
      channel = FileChannel.open(files.find(block).orElseThrow(() -> DiskStore.notFound(block)));
    } catch (NoSuchFileException removedMeanwhile) {
      throw DiskStore.notFound(block);
    }
    try {
      return new OpenBlock(channel, BlockHeader.read(channel, block.name()));
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  BlockHeader header() {
    return header;
  }

  /** Returns part of the contents, which takes over the caller's reference. */
  FileRange range(OpenFiles openFiles, long start, long end) {
    return new FileRange(
        openFiles, this, header.stamp(), BlockHeader.BYTES + start, BlockHeader.BYTES + end);
  }
}
