package dev.bobbin.service.internal.disk;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Limits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * The blocks that one application attempt has on this node. It never looks into their contents.
 *
 * <p>The files are the only record of what is stored. A block is written under a temporary name and
 * appears by one atomic rename; a map output's index is renamed first, so the output exists exactly
 * when its data file does. The first put of a block wins, and a later one is dropped.
 *
 * <p>Publishing and removing a block exclude each other through a lock on that block alone, held
 * for renames and unlinks but never for copying. Whatever creates a file or folder also shares the
 * {@code lifetime} lock, which {@link #deleteAll} takes alone, so nothing appears after it.
 *
 * <p>Every method but {@link #fence} may wait for the disk.
 */
public final class DiskStore {
  private final DiskBlockManager files;
  private final OpenFiles openFiles;
  private final IndexCache indexes;
  private final long maxBlockBytes;
  private final ConcurrentMap<BlockId, Boolean> blockLocks = new ConcurrentHashMap<>();
  private final ReadWriteLock lifetime = new ReentrantReadWriteLock();
  private volatile boolean fenced;

  DiskStore(DiskBlockManager files, OpenFiles openFiles, IndexCache indexes, long maxBlockBytes) {
    this.maxBlockBytes = maxBlockBytes;
    this.files = files;
    this.openFiles = openFiles;
    this.indexes = indexes;
  }

  /** A block being written. Closing it before {@link #commit} leaves nothing behind. */
  public final class Put implements Closeable {
    private final BlockId block;
    private final Path temporary;
    private final FileChannel file;
    private long written;

    private Put(BlockId block, Path temporary) throws IOException {
      this.block = block;
      this.temporary = temporary;
      file = FileChannel.open(temporary, StandardOpenOption.WRITE);
    }

    public void write(ByteBuffer bytes) throws IOException {
      checkNotFenced();
      int count = bytes.remaining();
      checkSize(block, written + count);
      FileIo.write(file, bytes, BlockHeader.BYTES + written);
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
      if (spill) {
        whileAlive(() -> Files.move(temporary, temporary.resolveSibling(block.name())));
        return length;
      }
      return publish(block, length, () -> rename(temporary, block));
    }

    @Override
    public void close() throws IOException {
      try (file) {
        Files.deleteIfExists(temporary);
      }
    }
  }

  /** Starts to store a cached partition, a broadcast piece or a spill of this container's. */
  public Put putBytes(BlockId block, String container) throws IOException {
    if (!(block instanceof BlockId.Partition
        || block instanceof BlockId.BroadcastPiece
        || block instanceof BlockId.TempShuffle)) {
      throw StatusException.invalid(block.name() + " is not a kind of block that can be put");
    }
    return new Put(block, createTemporary(block, container));
  }

  /** Opens a block's contents. They stay readable until closed, even if the block is removed. */
  public FileRange getBytes(BlockId block) {
    if (block instanceof BlockId.ShuffleIndex) {
      throw StatusException.invalid("Only the service reads " + block.name());
    }
    OpenFile file = open(block);
    return new FileRange(openFiles, file, 0, file.header().length());
  }

  /** Opens partitions {@code start} until {@code end} of an output that has {@code partitions}. */
  public FileRange getPartitions(BlockId.ShuffleData output, int partitions, int start, int end)
      throws IOException {
    OpenFile file = open(output);
    try {
      int last = end - 1;
      IndexPage firstPage = indexes.pageOf(file, output, files, partitions, start);
      IndexPage lastPage =
          IndexPage.numberFor(last) == IndexPage.numberFor(start)
              ? firstPage
              : indexes.pageOf(file, output, files, partitions, last);
      return new FileRange(openFiles, file, firstPage.start(start), lastPage.end(last));
    } catch (IOException | RuntimeException e) {
      openFiles.release(file);
      throw e;
    }
  }

  /** Adds the lengths of an output's partitions, from {@code first} on, to {@code totals}. */
  public void addSizes(BlockId.ShuffleData output, int partitions, int first, long[] totals)
      throws IOException {
    OpenFile file = open(output);
    try {
      IndexPage page = null;
      for (int partition = first; partition < first + totals.length; partition++) {
        if (page == null || IndexPage.numberFor(partition) != IndexPage.numberFor(partition - 1)) {
          page = indexes.pageOf(file, output, files, partitions, partition);
        }
        totals[partition - first] += page.end(partition) - page.start(partition);
      }
    } finally {
      openFiles.release(file);
    }
  }

  /**
   * Joins a container's spills into a map output, deletes them, and returns the output's length. A
   * lone spill is renamed, not copied.
   */
  public long commitMapOutput(
      BlockId.ShuffleData output, int partitions, List<BlockId> spills, String container)
      throws IOException {
    Limits.checkPartitions(partitions);
    if (Set.copyOf(spills).size() != spills.size()
        || !spills.stream().allMatch(BlockId.TempShuffle.class::isInstance)) {
      throw StatusException.invalid("A commit names temp_shuffle blocks, each once");
    }
    List<Path> spillFiles =
        spills.stream()
            .map(spill -> files.findTemporary(spill, container).orElseThrow(() -> notFound(spill)))
            .toList();
    List<Path> leftovers = new ArrayList<>(spillFiles);
    try {
      SpillJoiner joiner = new SpillJoiner(spillFiles, partitions);
      checkSize(output, joiner.length());
      Path data = spillFiles.size() == 1 ? spillFiles.get(0) : createTemporary(output, container);
      leftovers.add(data);
      BlockHeader header = joiner.writeData(data);
      Path index = createTemporary(indexOf(output), container);
      leftovers.add(index);
      joiner.writeIndex(index, header);
      return publish(
          output,
          header.length(),
          () -> {
            unlink(indexOf(output));
            rename(index, indexOf(output));
            rename(data, output);
          });
    } finally {
      for (Path leftover : leftovers) {
        Files.deleteIfExists(leftover);
      }
    }
  }

  /** Removes a block, a map output with its index, or one of this container's spills. */
  public void remove(BlockId block, String container) throws IOException {
    checkNotFenced();
    if (block instanceof BlockId.TempShuffle) {
      delete(files.findTemporary(block, container));
    } else {
      removePublished(block);
    }
  }

  public void remove(BlockGroup group) throws IOException {
    checkNotFenced();
    for (BlockId block : files.list(group::contains)) {
      removePublished(block);
    }
  }

  /** Removes all that a container began and did not commit. */
  public void removeSpills(String container) throws IOException {
    files.deleteTemporaries(container);
  }

  /** Returns once a map output would survive a loss of power. */
  public void force(BlockId.ShuffleData output) throws IOException {
    files.force(indexOf(output));
    files.force(output);
  }

  public boolean contains(BlockId block) {
    return files.find(block).isPresent();
  }

  public List<BlockId.ShuffleData> mapOutputs() throws IOException {
    return files.list(BlockId.ShuffleData.class::isInstance).stream()
        .map(BlockId.ShuffleData.class::cast)
        .toList();
  }

  DiskBlockManager files() {
    return files;
  }

  /** Makes every later request fail. */
  void fence() {
    fenced = true;
  }

  void deleteAll() throws IOException {
    lifetime.writeLock().lock();
    try {
      files.deleteAll();
    } finally {
      lifetime.writeLock().unlock();
      openFiles.forgetAll(files);
    }
  }

  private OpenFile open(BlockId block) {
    checkNotFenced();
    OpenFile file = openFiles.acquire(files, block);
    if (fenced) {
      // The open may have slipped past deleteAll, and would keep a deleted file for ever.
      openFiles.forget(files, block);
    }
    return file;
  }

  private void removePublished(BlockId block) throws IOException {
    BlockId owner =
        block instanceof BlockId.ShuffleIndex index
            ? new BlockId.ShuffleData(index.shuffle(), index.map(), index.attempt())
            : block;
    withLockOn(
        owner,
        () -> {
          unlink(owner);
          if (owner instanceof BlockId.ShuffleData output) {
            unlink(indexOf(output));
          }
        });
  }

  /** Runs the renames unless the block exists, and returns the length of the copy that won. */
  private long publish(BlockId block, long length, NodeStorage.Chore renames) throws IOException {
    long[] winner = {length};
    whileAlive(
        () ->
            withLockOn(
                block,
                () -> {
                  Optional<Path> existing = files.find(block);
                  if (existing.isPresent()) {
                    winner[0] = Files.size(existing.get()) - BlockHeader.BYTES;
                  } else {
                    renames.run();
                    // A file that vanished behind the store's back may still be open.
                    openFiles.forget(files, block);
                  }
                }));
    return winner[0];
  }

  private Path createTemporary(BlockId block, String container) throws IOException {
    lifetime.readLock().lock();
    try {
      checkNotFenced();
      return files.createTemporary(block, container);
    } finally {
      lifetime.readLock().unlock();
    }
  }

  private void rename(Path temporary, BlockId block) throws IOException {
    Files.move(temporary, files.destination(temporary, block), StandardCopyOption.ATOMIC_MOVE);
  }

  private void unlink(BlockId block) throws IOException {
    delete(files.find(block));
    openFiles.forget(files, block);
  }

  private static void delete(Optional<Path> file) throws IOException {
    if (file.isPresent()) {
      Files.deleteIfExists(file.get());
    }
  }

  private void whileAlive(NodeStorage.Chore change) throws IOException {
    lifetime.readLock().lock();
    try {
      checkNotFenced();
      change.run();
    } finally {
      lifetime.readLock().unlock();
    }
  }

  private void withLockOn(BlockId block, NodeStorage.Chore change) throws IOException {
    try {
      blockLocks.compute(
          block,
          (same, absent) -> {
            try {
              change.run();
              return null;
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          });
    } catch (UncheckedIOException e) {
      throw requireNonNull(e.getCause());
    }
  }

  private void checkSize(BlockId block, long bytes) {
    if (bytes > maxBlockBytes) {
      throw StatusException.invalid(
          "%s is larger than the limit of %,d bytes for a block. Use more partitions, or raise %s on the nodes."
              .formatted(block.name(), maxBlockBytes, Settings.SERVICE_MAX_BLOCK.key()));
    }
  }

  private void checkNotFenced() {
    if (fenced) {
      throw new StatusException(Status.FENCED, "This attempt of the application has ended");
    }
  }

  static BlockId indexOf(BlockId.ShuffleData output) {
    return new BlockId.ShuffleIndex(output.shuffle(), output.map(), output.attempt());
  }

  static StatusException notFound(BlockId block) {
    return new StatusException(Status.NOT_FOUND, block.name() + " is not on this node");
  }
}
