package dev.bobbin.service.internal.storage.block;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.cache.IndexCache;
import dev.bobbin.service.internal.storage.cache.OpenFiles;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * The blocks that one application attempt has on this node. It never looks into their contents.
 *
 * <p>{@link PublishedFiles} describes how a block appears. This class adds what belongs to
 * containers: uploads, spills and their commit. A block is published under the lock of {@link
 * FencedContainers}, which is taken before those of the superclass.
 */
public final class DiskStore extends PublishedFiles<BlockId> {
  public final IncomingCopies incoming = new IncomingCopies(this);
  final CopyLimiter largeCopies;
  private final FencedContainers fencedContainers = new FencedContainers();

  public DiskStore(
      DiskBlockManager files,
      OpenFiles openFiles,
      IndexCache indexes,
      CopyLimiter largeCopies,
      long maxBlockBytes) {
    super(BlockId.class, files, openFiles, indexes, maxBlockBytes);
    this.largeCopies = largeCopies;
  }

  @Override
  protected String nameOf(BlockId block) {
    return block.name();
  }

  @Override
  protected Optional<BlockId> parse(String name) {
    try {
      return Optional.of(ownerOf(BlockId.parse(name)));
    } catch (IllegalArgumentException notABlock) {
      return Optional.empty();
    }
  }

  /** Starts to store a cached partition, a broadcast piece or a spill of this container's. */
  public BlockPut putBytes(BlockId block, String container) throws IOException {
    Path file = createUnfinished(checkPuttable(block), GrowingFile.STRIDE_BYTES);
    return new BlockPut(this, block, container, file, false, 0);
  }

  /** As {@link #putBytes}, for one part of several. Returns nothing if earlier parts are lost. */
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

  /** Returns the length of a block or of this container's spill, if here with a valid header. */
  public OptionalLong lengthOf(BlockId block, String container) throws IOException {
    return lengthOf(find(block, container));
  }

  Optional<Path> find(BlockId block, String container) throws IOException {
    return block instanceof BlockId.TempShuffle
        ? files.findTemporary(block.name(), container)
        : files.find(block.name());
  }

  /** Opens a block's contents. They stay readable until closed, even if the block is removed. */
  public FileRange getBytes(BlockId block) {
    if (block instanceof BlockId.ShuffleIndex) {
      throw StatusException.invalid("Only the service reads " + block.name());
    }
    OpenBlock file = open(block);
    return file.range(openFiles, 0, file.header.length());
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
        if (FailureKind.of(e) == FailureKind.MISSING) {
          length = lengthOf(output, container);
        }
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
      spillFiles.add(
          find(spill, container).orElseThrow(() -> DiskBlockManager.notFound(spill.name())));
    }
    SpillJoiner joiner = new SpillJoiner(spillFiles, partitions);
    checkSize(output, joiner.length());
    // A lone spill is renamed as it is: a data file may have bytes after its contents.
    boolean rename = spillFiles.size() == 1 && files.canGrow(spillFiles.get(0), 0);
    try (PartitionedWriter<BlockId> writer =
        rename
            ? new PartitionedWriter<>(this, output, spillFiles.get(0))
            : new PartitionedWriter<>(this, output, joiner.length())) {
      if (!rename) {
        largeCopies.run(this, output, joiner.length(), () -> joiner.copyTo(writer));
      }
      return fencedContainers.publish(container, writer.finish(joiner.offsets));
    }
  }

  /** Removes a block, a map output with its index, or one of this container's temporary blocks. */
  public void remove(BlockId block, String container) throws IOException {
    checkNotFenced();
    if (BlockGroup.of(block).isEmpty()) {
      files.findTemporary(block.name(), container).ifPresent(files::deleteTemporary);
    } else {
      delete(ownerOf(block));
    }
  }

  /** Returns the bytes that count against the application's quota. */
  public long usedBytes() {
    return files.quota.used();
  }

  /** Removes a container's spills and partial uploads. */
  public void removeTemporaries(String container) throws IOException {
    files.deleteTemporaries(container);
  }

  /** Returns the containers that may no longer publish blocks here. */
  public FencedContainers fencedContainers() {
    return fencedContainers;
  }

  /** Returns the data file's id for an index, and any other id unchanged. */
  private static BlockId ownerOf(BlockId block) {
    return block instanceof BlockId.ShuffleIndex index
        ? new BlockId.ShuffleData(index.shuffle(), index.map(), index.attempt())
        : block;
  }
}
