package dev.bobbin.service.internal.storage.block;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a partitioned file and its index. Closing deletes what it created but did not publish. */
public final class PartitionedWriter<K> implements Closeable {
  private final PublishedFiles<K> store;
  private final K id;
  private final Path data;
  private final List<Path> unfinished = new ArrayList<>();

  /** Null if the data file was complete from the start. */
  private @Nullable GrowingFile growing;

  /** Adopts a complete data file, which is left alone if the publication fails. */
  PartitionedWriter(PublishedFiles<K> store, K id, Path data) {
    this.store = store;
    this.id = id;
    this.data = data;
  }

  /** Creates an empty data file, on a disk that has room for this many bytes. */
  public PartitionedWriter(PublishedFiles<K> store, K id, long bytes) throws IOException {
    this(store, id, store.createUnfinished(id, bytes));
    unfinished.add(data);
    try {
      growing = store.files.openForWriting(data);
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  /** Writes bytes at a position within the contents. */
  public void write(ByteBuffer bytes, long position) throws IOException {
    store.checkNotFenced();
    store.checkSize(id, position + bytes.remaining());
    requireNonNull(growing).write(bytes, BlockHeader.BYTES + position);
  }

  /**
   * Completes the data file, and writes the index beside it.
   *
   * @param offsets where each partition starts, and where the last one ends
   * @return the step that publishes both files, and returns the length of the copy that won
   */
  public Io.Call<Long> finish(long[] offsets) throws IOException {
    long length = offsets[offsets.length - 1];
    BlockHeader header = growing == null ? BlockHeader.read(data) : BlockHeader.fresh(length);
    if (growing != null) {
      header.write(growing);
      growing.close();
    }
    DiskBlockManager files = store.files;
    Path index = store.whileAlive(() -> files.createBeside(data));
    unfinished.add(index);
    try (GrowingFile file = files.openForWriting(index)) {
      IndexFile.write(file, offsets, header);
    }
    Io.Action renames =
        () -> {
          files.deleteBlock(store.indexNameOf(id));
          files.publish(index, store.indexNameOf(id));
          files.publish(data, store.nameOf(id));
        };
    return () -> store.publish(id, length, () -> files.find(store.nameOf(id)), renames);
  }

  @Override
  public void close() throws IOException {
    try {
      if (growing != null) {
        growing.close();
      }
    } finally {
      unfinished.forEach(store.files::deleteTemporary);
    }
  }
}
