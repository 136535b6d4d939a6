package dev.bobbin.service.internal.storage.block;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.disk.FileIo;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Writes a block, or one part of it. Closing it before {@link #commit} leaves nothing behind,
 * unless the block arrives in parts: then its file stays, even through a restart, until it is
 * committed or removed or its container ends.
 */
public final class BlockPut implements Closeable {
  private static final int COPY_BYTES = 256 << 10;

  private final DiskStore store;
  private final BlockId block;
  private final String container;
  private final Path temporary;
  private final boolean keep;
  private final GrowingFile file;
  private long written;

  BlockPut(
      DiskStore store, BlockId block, String container, Path temporary, boolean keep, long offset)
      throws IOException {
    this.store = store;
    this.block = block;
    this.container = container;
    this.temporary = temporary;
    this.keep = keep;
    written = offset;
    try {
      file = store.files.openForWriting(temporary);
    } catch (IOException e) {
      deleteUnlessKept();
      throw e;
    }
  }

  /** Starts one part of an upload. Returns nothing if the earlier parts are missing. */
  static Optional<BlockPut> part(
      DiskStore store, BlockId block, String container, BlockId.TempLocal upload, long offset)
      throws IOException {
    Path earlier = store.files.findTemporary(upload.name(), container).orElse(null);
    if (offset > 0 && (earlier == null || Files.size(earlier) - BlockHeader.BYTES < offset)) {
      return Optional.empty();
    } else if (earlier != null && store.files.canGrow(earlier, 2L * GrowingFile.STRIDE_BYTES)) {
      return Optional.of(new BlockPut(store, block, container, earlier, true, offset));
    }
    Path fresh = store.createUnfinished(block, offset + 2L * GrowingFile.STRIDE_BYTES);
    try {
      if (earlier != null) {
        store.largeCopies.run(
            store, upload, offset, () -> copy(earlier, offset, store.files.openForWriting(fresh)));
        store.files.deleteTemporary(earlier);
      }
      Path kept = store.whileAlive(() -> store.files.keepFor(container, fresh, upload.name()));
      return Optional.of(new BlockPut(store, block, container, kept, true, offset));
    } finally {
      store.files.deleteTemporary(fresh);
    }
  }

  /** Copies the earlier parts off a disk that is full or failing. */
  private static void copy(Path earlier, long bytes, GrowingFile target) throws IOException {
    try (target;
        FileChannel source = FileChannel.open(earlier)) {
      ByteBuffer buffer = ByteBuffer.allocate(COPY_BYTES);
      for (long done = 0; done < bytes; done += COPY_BYTES) {
        long position = BlockHeader.BYTES + done;
        buffer.clear().limit((int) Math.min(COPY_BYTES, bytes - done));
        target.write(FileIo.read(source, buffer, position), position);
      }
    }
  }

  public void write(ByteBuffer bytes) throws IOException {
    store.checkNotFenced();
    int count = bytes.remaining();
    store.checkSize(block, written + count);
    file.write(bytes, BlockHeader.BYTES + written);
    written += count;
  }

  /**
   * Makes the block visible, and returns the length of the copy that the store now holds.
   *
   * @param length what the writer says it sent; only a spill may have more, its segment table
   */
  public long commit(long length) throws IOException {
    boolean spill = block instanceof BlockId.TempShuffle;
    if (spill ? length < 0 || length > written : length != written) {
      throw StatusException.corrupt(
          block.name() + " should have " + length + " bytes, but " + written + " arrived");
    }
    BlockHeader.fresh(length).write(file);
    file.close();
    Io.Action rename =
        spill
            ? () -> store.files.keepFor(container, temporary, block.name())
            : () -> store.files.publish(temporary, block.name());
    Io.Call<Long> publication =
        () -> store.publish(block, length, () -> store.find(block, container), rename);
    long stored = store.fencedContainers().publish(container, publication);
    store.files.deleteTemporary(temporary);
    return stored;
  }

  @Override
  public void close() throws IOException {
    try {
      file.close();
    } finally {
      deleteUnlessKept();
    }
  }

  private void deleteUnlessKept() {
    if (!keep) {
      store.files.deleteTemporary(temporary);
    }
  }
}
