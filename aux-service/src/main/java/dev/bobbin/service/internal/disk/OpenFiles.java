package dev.bobbin.service.internal.disk;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The files that were read lately, kept open up to a bound and until they are idle. The cache holds
 * a reference to each.
 */
final class OpenFiles implements AutoCloseable {
  private static final int MAX_AWAITING_CLOSE = 64;

  private record Key(Object owner, Object name) {}

  @FunctionalInterface
  interface Opener {
    OpenFile open() throws IOException;
  }

  private final Cache<Key, OpenFile> cache;

  /** Opening inside the cache would hold up every file that shares a lock with a slow one. */
  private final Map<Key, CompletableFuture<Boolean>> opening = new ConcurrentHashMap<>();

  private final ThreadPoolExecutor closer = Threads.pool("closer", 1);
  private final FileChannel nowhere;
  private final AtomicInteger open = new AtomicInteger();

  final HitCount lookUps = new HitCount();

  OpenFiles(int maxFiles, Duration idleTime) {
    cache =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(maxFiles)
            .expireAfterAccess(idleTime)
            .<Key, OpenFile>removalListener((key, file, cause) -> release(requireNonNull(file)))
            .build();
    try {
      nowhere = FileChannel.open(Path.of("/dev/null"), StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns a file with a reference that the caller must give back. */
  OpenFile acquire(Object owner, Object name, Opener opener) {
    Key key = new Key(owner, name);
    OpenFile cached = acquireIfOpen(owner, name);
    while (cached == null) {
      CompletableFuture<Boolean> mine = new CompletableFuture<>();
      CompletableFuture<Boolean> other = opening.putIfAbsent(key, mine);
      if (other == null) {
        try {
          OpenFile file = opener.open();
          add(owner, name, file);
          return file;
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        } finally {
          opening.remove(key);
          mine.complete(true);
        }
      }
      other.join();
      cached = acquireIfOpen(owner, name);
    }
    return cached;
  }

  /** As {@link #acquire}, but returns null in place of opening the file. */
  @Nullable OpenFile acquireIfOpen(Object owner, Object name) {
    OpenFile cached = cache.getIfPresent(new Key(owner, name));
    if (cached != null && cached.retain()) {
      lookUps.hit();
      return cached;
    }
    lookUps.miss();
    return null;
  }

  /** Caches a file that the caller has opened. The caller keeps its reference. */
  void add(Object owner, Object name, OpenFile file) {
    open.incrementAndGet();
    file.retain();
    cache.put(new Key(owner, name), file);
  }

  /** Returns how many files are open: those in the cache, and those that only readers keep. */
  int count() {
    return open.get();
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
  void forget(Object owner, Object name) {
    Key key = new Key(owner, name);
    CompletableFuture<Boolean> underWay = opening.get(key);
    if (underWay != null) {
      underWay.join();
    }
    cache.invalidate(key);
  }

  void forgetAll(Object owner, Predicate<Object> names) {
    cache.asMap().keySet().removeIf(key -> key.owner().equals(owner) && names.test(key.name()));
  }

  void forgetAll() {
    cache.invalidateAll();
  }

  void closeIdle() {
    cache.cleanUp();
  }

  @Override
  public void close() {
    cache.invalidateAll();
    Threads.drain(closer);
    close(nowhere);
  }
}
