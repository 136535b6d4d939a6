package dev.bobbin.service.internal.storage.cache;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.KeyLock;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The bounded cache of open files. It closes idle files, and holds one reference to each entry. */
public final class OpenFiles implements AutoCloseable {
  private static final int MAX_AWAITING_CLOSE = 64;
  private static final Path DEV_NULL = Path.of("/dev/null");

  private record Key<K>(Section<K, ?> section, K name) {}

  private final Cache<Key<?>, OpenFile> cache;

  /** Held during an open. Under Caffeine's own shared locks, a slow open would block others. */
  private final KeyLock<Key<?>> opening = new KeyLock<>();

  private final ThreadPoolExecutor closer = Threads.pool("closer", 1);
  private final FileChannel devNull;
  private final AtomicInteger open = new AtomicInteger();
  public final CacheStats stats = new CacheStats();

  public OpenFiles(int maxFiles, Duration idleTime) {
    cache =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(maxFiles)
            .expireAfterAccess(idleTime)
            .<Key<?>, OpenFile>removalListener((key, file, cause) -> release(requireNonNull(file)))
            .build();
    try {
      devNull = FileChannel.open(DEV_NULL, StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** One owner's part of the cache, with names of type {@code K} for files of type {@code F}. */
  public final class Section<K, F extends OpenFile> {
    private final Class<K> nameType;
    private final Class<F> fileType;

    private Section(Class<K> nameType, Class<F> fileType) {
      this.nameType = nameType;
      this.fileType = fileType;
    }

    /** Returns a file, opening it if necessary, with a reference that the caller must release. */
    public F acquire(K name, Io.Call<F> opener) {
      F file = acquireIfOpen(name);
      if (file != null) {
        return file;
      }
      Key<K> key = new Key<>(this, name);
      try (KeyLock.Held lock = opening.lock(key)) {
        file = retainCached(key);
        if (file == null) {
          file = opener.call();
          add(name, file);
        }
        return file;
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    /** As {@link #acquire}, but returns null instead of opening the file. */
    public @Nullable F acquireIfOpen(K name) {
      F file = retainCached(new Key<>(this, name));
      if (file == null) {
        stats.miss();
      }
      return file;
    }

    private @Nullable F retainCached(Key<K> key) {
      OpenFile cached = cache.getIfPresent(key);
      if (cached == null || !cached.retain()) {
        return null;
      }
      stats.hit();
      return fileType.cast(cached);
    }

    /** Caches a file that the caller has opened. The caller keeps its reference. */
    public void add(K name, F file) {
      open.incrementAndGet();
      file.retain();
      cache.put(new Key<>(this, name), file);
    }

    /** Drops a deleted file. It waits for an open under way, which would cache the file again. */
    public void invalidate(K name) {
      Key<K> key = new Key<>(this, name);
      try (KeyLock.Held lock = opening.lock(key)) {
        cache.invalidate(key);
      }
    }

    public void invalidateIf(Predicate<K> names) {
      cache
          .asMap()
          .keySet()
          .removeIf(key -> key.section().equals(this) && names.test(nameType.cast(key.name())));
    }
  }

  public <K, F extends OpenFile> Section<K, F> newSection(Class<K> nameType, Class<F> fileType) {
    return new Section<>(nameType, fileType);
  }

  /** Returns how many files are open: those in the cache, and those that only readers keep. */
  public int count() {
    return open.get();
  }

  /** Releases a reference, on a thread that may wait for the disk. */
  public void release(OpenFile file) {
    if (file.release()) {
      open.decrementAndGet();
      close(file.channel(), file.path);
    }
  }

  private static void close(FileChannel file, Path path) {
    try {
      file.close();
    } catch (IOException e) {
      LoggerFactory.getLogger(OpenFiles.class).warn("Cannot close {}: {}", path, e.toString());
    }
  }

  /** Returns whether the closer's queue has room, so that event loops may get more references. */
  boolean keepsUpWithClosing() {
    return closer.getQueue().size() < MAX_AWAITING_CLOSE;
  }

  /**
   * Releases a reference on an event loop. Another thread closes the file, because closing a
   * deleted file frees its extents, which can take long.
   */
  void releaseWithoutBlocking(OpenFile file) {
    if (file.release()) {
      open.decrementAndGet();
      closer.execute(() -> close(file.channel(), file.path));
    }
  }

  /**
   * Brings a range into the page cache without copying it, by sending it to {@code /dev/null}.
   * Otherwise {@code sendfile} would wait for the disk on an event loop.
   */
  void prefetch(OpenFile file, long position, int length) throws IOException {
    long end = position + length;
    while (position < end) {
      long loaded = file.channel().transferTo(position, end - position, devNull);
      if (loaded == 0) {
        throw StatusException.corrupt("A file ends at byte " + position + ", before byte " + end);
      }
      position += loaded;
    }
  }

  public void invalidateAll() {
    cache.invalidateAll();
  }

  public void closeIdle() {
    cache.cleanUp();
  }

  @Override
  public void close() {
    cache.invalidateAll();
    Threads.drain(closer);
    close(devNull, DEV_NULL);
  }
}
