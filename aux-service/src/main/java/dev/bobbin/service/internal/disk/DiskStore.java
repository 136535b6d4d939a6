package dev.bobbin.service.internal.disk;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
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
 * {@code lifetime} lock, which {@link #deleteAll} takes alone, so nothing appears after it. A block
 * is published under the lock of {@link FencedContainers} too, which comes between those two.
 *
 * <p>Every method but {@link #fence} may wait for the disk.
 */
public final class DiskStore {
  /** What a check of a map output has found. */
  public enum Soundness {
    SOUND,
    /** Missing or damaged. */
    LOST,
    /** The files could not be read, and may be whole. */
    UNKNOWN
  }

  private final DiskBlockManager files;
  private final OpenFiles openFiles;
  private final IndexCache indexes;
  private final LongCopies longCopies;
  private final long maxBlockBytes;
  private final ConcurrentMap<BlockId, Boolean> blockLocks = new ConcurrentHashMap<>();
  private final ReadWriteLock lifetime = new ReentrantReadWriteLock();
  private final FencedContainers fencedContainers = new FencedContainers();
  private volatile boolean fenced;

  DiskStore(
      DiskBlockManager files,
      OpenFiles openFiles,
      IndexCache indexes,
      LongCopies longCopies,
      long maxBlockBytes) {
    this.longCopies = longCopies;
    this.maxBlockBytes = maxBlockBytes;
    this.files = files;
    this.openFiles = openFiles;
    this.indexes = indexes;
  }

  /** Starts to store a cached partition, a broadcast piece or a spill of this container's. */
  public BlockPut putBytes(BlockId block, String container) throws IOException {
    return BlockPut.whole(this, checkPuttable(block), container);
  }

  /**
   * As {@link #putBytes}, for one part of several. Returns nothing if the parts before it are not
   * here.
   */
  public Optional<BlockPut> putPart(
      BlockId block, String container, BlockId.TempLocal upload, long offset) throws IOException {
    checkNotFenced();
    return BlockPut.part(this, checkPuttable(block), container, upload, offset);
  }

  private static BlockId checkPuttable(BlockId block) {
    if (!(block instanceof BlockId.Partition
        || block instanceof BlockId.BroadcastPiece
        || block instanceof BlockId.TempShuffle)) {
      throw StatusException.invalid(block.name() + " is not a kind of block that can be put");
    }
    return block;
  }

  /**
   * Returns the length of a block, or of one of this container's spills, if it is here and its
   * header is sound.
   */
  public OptionalLong lengthOf(BlockId block, String container) throws IOException {
    Optional<Path> file =
        block instanceof BlockId.TempShuffle
            ? files.findTemporary(block, container)
            : files.find(block);
    try {
      return file.isPresent()
          ? OptionalLong.of(BlockHeader.read(file.get()).length())
          : OptionalLong.empty();
    } catch (StatusException | NoSuchFileException damagedOrRemoved) {
      return OptionalLong.empty();
    }
  }

  /** Opens a block's contents. They stay readable until closed, even if the block is removed. */
  public FileRange getBytes(BlockId block) {
    if (block instanceof BlockId.ShuffleIndex) {
      throw StatusException.invalid("Only the service reads " + block.name());
    }
    OpenBlock file = open(block);
    return file.range(openFiles, 0, file.header().length());
  }

  /** Opens partitions {@code start} until {@code end} of an output that has {@code partitions}. */
  public FileRange getPartitions(BlockId.ShuffleData output, int partitions, int start, int end)
      throws IOException {
    OpenBlock file = open(output);
    try {
      int last = end - 1;
      IndexPage firstPage = indexes.pageOf(file, output, files, partitions, start);
      IndexPage lastPage =
          IndexPage.numberFor(last) == IndexPage.numberFor(start)
              ? firstPage
              : indexes.pageOf(file, output, files, partitions, last);
      return file.range(openFiles, firstPage.start(start), lastPage.end(last));
    } catch (IOException | RuntimeException e) {
      openFiles.release(file);
      throw e;
    }
  }

  /** Adds the lengths of an output's partitions, from {@code first} on, to {@code totals}. */
  public void addSizes(BlockId.ShuffleData output, int partitions, int first, long[] totals)
      throws IOException {
    OpenBlock file = open(output);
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
   * Joins a container's spills into a map output, deletes them, and returns the output's length.
   * The spills stay whole until the output is, so a commit that failed or was cut short can be
   * repeated.
   */
  public long commitMapOutput(
      BlockId.ShuffleData output, int partitions, List<BlockId> spills, String container)
      throws IOException {
    ProtocolLimits.checkPartitions(partitions);
    if (Set.copyOf(spills).size() != spills.size()
        || !spills.stream().allMatch(BlockId.TempShuffle.class::isInstance)) {
      throw StatusException.invalid("A commit names temp_shuffle blocks, each once");
    }
    OptionalLong length = lengthOf(output, container);
    if (length.isEmpty()) {
      try {
        length = OptionalLong.of(join(output, partitions, spills, container));
      } catch (IOException | StatusException e) {
        // If this call repeats one that was still running, that one may have taken the spills.
        length =
            FailureKind.of(e) == FailureKind.MISSING
                ? lengthOf(output, container)
                : OptionalLong.empty();
        if (length.isEmpty()) {
          throw e;
        }
      }
    }
    for (BlockId spill : spills) {
      remove(spill, container);
    }
    return length.getAsLong();
  }

  private long join(
      BlockId.ShuffleData output, int partitions, List<BlockId> spills, String container)
      throws IOException {
    List<Path> spillFiles = new ArrayList<>();
    for (BlockId spill : spills) {
      spillFiles.add(files.findTemporary(spill, container).orElseThrow(() -> notFound(spill)));
    }
    try (MapCommit commit = new MapCommit(this, output, partitions, spillFiles)) {
      return commit.run(container);
    }
  }

  /** Removes a block, a map output with its index, or one of this container's temporary blocks. */
  public void remove(BlockId block, String container) throws IOException {
    checkNotFenced();
    if (BlockGroup.of(block).isEmpty()) {
      files.findTemporary(block, container).ifPresent(files::deleteTemporary);
    } else {
      removePublished(block);
    }
  }

  public void remove(BlockGroup group) throws IOException {
    checkNotFenced();
    for (BlockId block : files.list(group::contains)) {
      removePublished(block);
    }
    openFiles.forgetAll(files, block -> group.contains((BlockId) block));
  }

  public Set<BlockGroup> groups() {
    return files.list(block -> true).stream()
        .map(BlockGroup::of)
        .flatMap(Optional::stream)
        .collect(toSet());
  }

  /** Returns what counts against the application's quota. */
  public long usedBytes() {
    return files.usedBytes();
  }

  /**
   * Sweeps out what an earlier run of the service left half-written. Call it once, before anything
   * else.
   */
  public void recover() {
    files.recover();
    Set<BlockId> blocks = new HashSet<>(files.list(block -> true));
    for (BlockId block : blocks) {
      if (!blocks.contains(ownerOf(block))) {
        files.deleteBlock(block);
      }
    }
  }

  /** Removes all that a container began and did not commit. */
  public void removeTemporaries(String container) throws IOException {
    files.deleteTemporaries(container);
  }

  /** Returns once a map output would survive a loss of power. */
  public void force(BlockId.ShuffleData output) throws IOException {
    files.force(indexOf(output));
    files.force(output);
  }

  /** Checks that both files of a map output are here, and open as they should. */
  public Soundness check(BlockId.ShuffleData output, int partitions) {
    openFiles.forget(files, output);
    try (FileRange opened = getPartitions(output, partitions, 0, 1)) {
      return contains(indexOf(output)) ? Soundness.SOUND : Soundness.LOST;
    } catch (IOException | UncheckedIOException | StatusException e) {
      checkNotFenced();
      return FailureKind.of(e).provesLoss() ? Soundness.LOST : Soundness.UNKNOWN;
    }
  }

  /** Returns the containers whose blocks can no longer appear here. */
  public FencedContainers fencedContainers() {
    return fencedContainers;
  }

  public boolean contains(BlockId block) throws IOException {
    return files.find(block).isPresent();
  }

  public List<BlockId.ShuffleData> mapOutputs() {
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

  void deleteAll() {
    lifetime.writeLock().lock();
    try {
      files.deleteAll();
    } finally {
      lifetime.writeLock().unlock();
      openFiles.forgetAll(files, block -> true);
      indexes.forgetAll(files);
    }
  }

  private OpenBlock open(BlockId block) {
    checkNotFenced();
    OpenBlock file =
        (OpenBlock) openFiles.acquire(files, block, () -> OpenBlock.open(files, block));
    if (fenced) {
      // The open may have slipped past deleteAll, and would keep a deleted file for ever.
      openFiles.forget(files, block);
    }
    return file;
  }

  private void removePublished(BlockId block) throws IOException {
    BlockId owner = ownerOf(block);
    withLockOn(
        owner,
        () -> {
          unlink(owner);
          if (owner instanceof BlockId.ShuffleData output) {
            unlink(indexOf(output));
          }
        });
  }

  /**
   * Runs the renames unless the block exists, and returns the length of the copy that won. It
   * refuses a container that is fenced.
   */
  long publish(BlockId block, String container, long length, NodeStorage.Chore renames)
      throws IOException {
    return whileAlive(
        () ->
            fencedContainers.publish(
                container, () -> publishIfAbsent(block, container, length, renames)));
  }

  private long publishIfAbsent(
      BlockId block, String container, long length, NodeStorage.Chore renames) throws IOException {
    long[] winner = {length};
    withLockOn(
        block,
        () -> {
          OptionalLong existing = lengthOf(block, container);
          if (existing.isPresent()) {
            winner[0] = existing.getAsLong();
          } else {
            // A damaged file may be in the way, and one that vanished may still be open.
            files.deleteBlock(block);
            renames.run();
            openFiles.forget(files, block);
          }
        });
    return winner[0];
  }

  Path createUnfinished(BlockId block, long bytes) throws IOException {
    return whileAlive(() -> files.createUnfinished(block, bytes));
  }

  Path createBeside(Path file) throws IOException {
    return whileAlive(() -> files.createBeside(file));
  }

  Path keepFor(String container, Path file, BlockId block) throws IOException {
    return whileAlive(() -> files.keepFor(container, file, block));
  }

  void unlink(BlockId block) {
    files.deleteBlock(block);
    openFiles.forget(files, block);
  }

  /** File work with a result. */
  public interface Creation<T> {
    T run() throws IOException;
  }

  <T> T copying(BlockId block, long bytes, Creation<T> copy) throws IOException {
    return longCopies.run(this, block, bytes, copy);
  }

  private <T> T whileAlive(Creation<T> creation) throws IOException {
    lifetime.readLock().lock();
    try {
      checkNotFenced();
      return creation.run();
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

  void checkSize(BlockId block, long bytes) {
    if (bytes > maxBlockBytes) {
      throw StatusException.invalid(
          "%s is larger than the limit of %,d bytes for a block. Use more partitions, or raise %s on the nodes."
              .formatted(block.name(), maxBlockBytes, Settings.SERVICE_MAX_BLOCK.key()));
    }
  }

  void checkNotFenced() {
    if (fenced) {
      throw new StatusException(Status.FENCED, "This attempt of the application has ended");
    }
  }

  private static BlockId ownerOf(BlockId block) {
    return block instanceof BlockId.ShuffleIndex index
        ? new BlockId.ShuffleData(index.shuffle(), index.map(), index.attempt())
        : block;
  }

  static BlockId indexOf(BlockId.ShuffleData output) {
    return new BlockId.ShuffleIndex(output.shuffle(), output.map(), output.attempt());
  }

  static StatusException notFound(BlockId block) {
    return new StatusException(Status.NOT_FOUND, block.name() + " is not on this node");
  }
}
