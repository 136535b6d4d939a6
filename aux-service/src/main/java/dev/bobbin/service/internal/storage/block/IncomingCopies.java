package dev.bobbin.service.internal.storage.block;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.KeyLock;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * The copies that other nodes are sending to a {@link DiskStore}.
 *
 * <p>A copy grows part by part, even across a restart, in a folder of its group. Removing a group
 * empties that folder first, so a publication that arrives late finds nothing, and cannot bring a
 * block back. A removal excludes all other calls, and calls about one copy exclude each other.
 */
public final class IncomingCopies {
  private static final String FOLDER = "incoming-";

  /**
   * One copy.
   *
   * @param partitions zero unless the block is a map output
   * @param upload names its file until it is published
   * @param version tells a repeated publication from another file of the block's name
   */
  public record Copy(BlockId block, int partitions, BlockId.TempLocal upload, long version) {
    public Copy {
      if (block instanceof BlockId.ShuffleData) {
        ProtocolLimits.checkPartitions(partitions);
      } else if (!(block instanceof BlockId.Partition || block instanceof BlockId.BroadcastPiece)) {
        throw StatusException.invalid(block.name() + " is not a kind of block that can be copied");
      }
    }

    private String folder() {
      return folderOf(BlockGroup.of(block).orElseThrow());
    }
  }

  /** One part of a copy. A later part, a publication or a removal ends it. */
  public final class Part implements Closeable {
    private final Copy copy;
    private final BlockPut put;

    @GuardedBy("this")
    private boolean ended;

    private Part(Copy copy, BlockPut put) {
      this.copy = copy;
      this.put = put;
    }

    public synchronized void write(ByteBuffer bytes) throws IOException {
      if (ended) {
        throw StatusException.cancelled("The copy of " + copy.block().name() + " has ended");
      }
      put.write(bytes);
    }

    @Override
    public synchronized void close() throws IOException {
      if (!ended) {
        ended = true;
        open.remove(copy.upload(), this);
        put.close();
      }
    }
  }

  private final DiskStore store;
  private final ReadWriteLock removals = new ReentrantReadWriteLock();
  private final KeyLock<BlockId.TempLocal> uploads = new KeyLock<>();
  private final Map<BlockId.TempLocal, Part> open = new ConcurrentHashMap<>();

  IncomingCopies(DiskStore store) {
    this.store = store;
  }

  private static String folderOf(BlockGroup group) {
    return FOLDER + group.toString().replace(' ', '-');
  }

  /** Starts to write a copy from an offset on. The bytes before that must have arrived. */
  public Part write(Copy copy, long offset) throws IOException {
    try (KeyLock.Held lock = lock(copy)) {
      if (offset == 0) {
        // A longer file from an earlier try would pass for the later one.
        find(copy).ifPresent(store.files::deleteTemporary);
      }
      BlockPut put =
          BlockPut.part(store, copy.block(), copy.folder(), copy.upload(), offset)
              .orElseThrow(() -> missing(copy));
      Part part = new Part(copy, put);
      open.put(copy.upload(), part);
      return part;
    }
  }

  /**
   * Makes a copy visible. The call may be repeated. A block that is here already stays as it is,
   * but another map output of the same name is an error, since readers switch between copies.
   */
  public void publish(Copy copy, long length) throws IOException {
    BlockId block = copy.block();
    try (KeyLock.Held lock = lock(copy)) {
      Path file = find(copy).orElse(null);
      if (file != null) {
        publish(copy, length, file);
        store.files.deleteTemporary(file);
      }
      if (!(block instanceof BlockId.ShuffleData ? isPublished(copy) : store.contains(block))) {
        throw file == null
            ? missing(copy)
            : StatusException.invalid("This node has another " + block.name());
      }
    }
  }

  private void publish(Copy copy, long length, Path file) throws IOException {
    BlockId block = copy.block();
    long arrived = Files.size(file) - BlockHeader.BYTES;
    if (length < 0 || Math.max(0, arrived) < length) {
      throw StatusException.corrupt(
          block.name() + " should have " + length + " bytes, but " + arrived + " arrived");
    }
    try (GrowingFile growing = store.files.openForWriting(file)) {
      new BlockHeader(length, copy.version()).write(growing);
    }
    if (block instanceof BlockId.ShuffleData) {
      long[] offsets = new SpillJoiner(List.of(file), copy.partitions()).offsets;
      try (PartitionedWriter<BlockId> writer = new PartitionedWriter<>(store, block, file)) {
        writer.finish(offsets).call();
      }
    } else {
      String name = block.name();
      store.publish(
          block, length, () -> store.files.find(name), () -> store.files.publish(file, name));
    }
  }

  /** Deletes what has arrived of a copy, or the map output that was published from it. */
  public void discard(Copy copy) throws IOException {
    try (KeyLock.Held lock = lock(copy)) {
      find(copy).ifPresent(store.files::deleteTemporary);
      if (copy.block() instanceof BlockId.ShuffleData && isPublished(copy)) {
        store.delete(copy.block());
      }
    }
  }

  /** Ends the copies of a group. Call it before the group's blocks are deleted. */
  public void remove(BlockGroup group) throws IOException {
    removeFolders(List.of(folderOf(group)));
  }

  public void removeAll() throws IOException {
    removeFolders(store.files.subfolders().stream().filter(f -> f.startsWith(FOLDER)).toList());
  }

  private void removeFolders(List<String> folders) throws IOException {
    removals.writeLock().lock();
    try {
      for (Part part : open.values()) {
        if (folders.contains(part.copy.folder())) {
          part.close();
        }
      }
      for (String folder : folders) {
        store.files.deleteTemporaries(folder);
      }
    } finally {
      removals.writeLock().unlock();
    }
  }

  /** Excludes removals and other calls about a copy, and ends the part that is being written. */
  private KeyLock.Held lock(Copy copy) throws IOException {
    store.checkNotFenced();
    KeyLock.Held own = uploads.lock(copy.upload());
    Lock shared = removals.readLock();
    shared.lock();
    KeyLock.Held both =
        () -> {
          shared.unlock();
          own.close();
        };
    try {
      Part earlier = open.get(copy.upload());
      if (earlier != null) {
        earlier.close();
      }
      return both;
    } catch (IOException | RuntimeException | Error e) {
      both.close();
      throw e;
    }
  }

  private Optional<Path> find(Copy copy) throws IOException {
    return store.files.findTemporary(copy.upload().name(), copy.folder());
  }

  private boolean isPublished(Copy copy) throws IOException {
    Optional<Path> file = store.files.find(copy.block().name());
    return file.isPresent() && BlockHeader.read(file.get()).stamp() == copy.version();
  }

  private static StatusException missing(Copy copy) {
    return StatusException.notFound("What had arrived of " + copy.block().name() + " is gone");
  }
}
