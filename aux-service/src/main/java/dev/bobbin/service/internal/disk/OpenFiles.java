package dev.bobbin.service.internal.disk;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.slf4j.LoggerFactory;

/**
 * The files that were read lately, kept open up to a bound. The cache holds a reference to each.
 */
final class OpenFiles implements AutoCloseable {
  private static final int MAX_AWAITING_CLOSE = 64;

  private record Key(DiskBlockManager files, BlockId block) {}

  private final Cache<Key, OpenFile> cache;
  private final ThreadPoolExecutor closer = Threads.pool("closer", 1);
  private final FileChannel nowhere;
  private final AtomicInteger open = new AtomicInteger();

  final HitCount lookUps = new HitCount();

  OpenFiles(int maxFiles) {
    cache =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(maxFiles)
            .<Key, OpenFile>removalListener((key, file, cause) -> release(requireNonNull(file)))
            .build();
    try {
      nowhere = FileChannel.open(Path.of("/dev/null"), StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the block's file with a reference that the caller must give back. */
  OpenFile acquire(DiskBlockManager files, BlockId block) {
    Key key = new Key(files, block);
    OpenFile cached = cache.getIfPresent(key);
    if (cached != null && cached.retain()) {
      lookUps.hit();
      return cached;
    }
    lookUps.miss();
    // Retained inside the computation, because the cache may evict the entry straight away.
    return requireNonNull(
        cache
            .asMap()
            .compute(
                key,
                (same, present) -> {
                  OpenFile file = present != null ? present : open(files, block);
                  file.retain();
                  return file;
                }));
  }

  /** Returns how many files are open: those in the cache, and those that only readers keep. */
  int count() {
    return open.get();
  }

  private OpenFile open(DiskBlockManager files, BlockId block) {
    try {
      OpenFile file =
          new OpenFile(
              files.find(block).orElseThrow(() -> DiskStore.notFound(block)), block.name());
      open.incrementAndGet();
      return file;
    } catch (NoSuchFileException removedMeanwhile) {
      throw DiskStore.notFound(block);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Gives a reference back, on a thread that may wait for the disk. */
  void release(OpenFile file) {
    if (file.release()) {
      open.decrementAndGet();
      close(file.channel());
    }
  }

  private static void close(FileChannel file) {
    try {
      file.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(OpenFiles.class)
          .warn("Cannot close a block's file: {}", e.toString());
    }
  }

  /** Returns whether more files may be left for an event loop to give back. */
  boolean keepsUpWithClosing() {
    return closer.getQueue().size() < MAX_AWAITING_CLOSE;
  }

  /**
   * Gives a reference back on an event loop. Closing a deleted file frees its extents, which can
   * take long.
   */
  void releaseWithoutBlocking(OpenFile file) {
    if (file.release()) {
      open.decrementAndGet();
      closer.execute(() -> close(file.channel()));
    }
  }

  /**
   * Brings a range into the page cache without copying it, by sending it to {@code /dev/null}.
   * Otherwise {@code sendfile} would wait for the disk on an event loop.
   */
  void load(OpenFile file, long position, int length) throws IOException {
    long end = position + length;
    while (position < end) {
      long loaded = file.channel().transferTo(position, end - position, nowhere);
      if (loaded == 0) {
        throw StatusException.corrupt("A file ends at byte " + position + ", before byte " + end);
      }
      position += loaded;
    }
  }

  /** Call this after deleting the file. It waits for an open that is under way. */
  void forget(DiskBlockManager files, BlockId block) {
    cache.invalidate(new Key(files, block));
  }

  void forgetAll(DiskBlockManager files, Predicate<BlockId> blocks) {
    cache.asMap().keySet().removeIf(key -> key.files() == files && blocks.test(key.block()));
  }

  void forgetAll() {
    cache.invalidateAll();
  }

  @Override
  public void close() {
    cache.invalidateAll();
    Threads.drain(closer);
    close(nowhere);
  }
}
