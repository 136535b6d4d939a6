package dev.bobbin.service.internal.storage.cache;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The cache of index pages, bounded in bytes. A key includes the version of its file, so a page is
 * never stale. Pages of removed files expire, or are dropped with their store.
 */
public final class IndexCache {
  /** The memory of a key, a page and Caffeine's node, without the offsets. */
  private static final int ENTRY_OVERHEAD_BYTES = 200;

  /** Names one page of one version of an index. Each kind of store has its own record for this. */
  public interface Key {}

  private final Cache<Key, IndexPage> pages;
  public final CacheStats stats = new CacheStats();

  public IndexCache(long maxBytes) {
    pages =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(maxBytes)
            .expireAfterAccess(Duration.ofMinutes(10))
            .weigher((Key key, IndexPage page) -> ENTRY_OVERHEAD_BYTES + page.offsetBytes())
            .build();
  }

  /** Returns a cached page or null, and counts the hit or miss. */
  public @Nullable IndexPage get(Key key) {
    IndexPage page = pages.getIfPresent(key);
    if (page == null) {
      stats.miss();
    } else {
      stats.hit();
    }
    return page;
  }

  public void put(Key key, IndexPage page) {
    pages.put(key, page);
  }

  public void invalidateIf(Predicate<Key> keys) {
    pages.asMap().keySet().removeIf(keys);
  }
}
