package dev.bobbin.service.internal.storage.foreign;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.bobbin.service.internal.storage.cache.IndexPage;
import java.lang.ref.WeakReference;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Caches, for a moment, the open file and index page of a {@link ForeignOutput}. Building two paths
 * and checking both costs several times as much as reading a small block.
 *
 * <p>Its references are weak, so the bounds of the other caches hold.
 */
public final class RecentOutputs {
  /** How long a file may still be served after its application has deleted it. */
  public static final Duration TIME_TO_LIVE = Duration.ofSeconds(1);

  private record Key(ForeignFiles owner, ForeignOutput output, int page) {}

  private record Seen(WeakReference<ForeignFile.Opened> data, WeakReference<IndexPage> page) {}

  private final Cache<Key, Seen> seen;

  public RecentOutputs(int maxEntries, Duration timeToLive) {
    seen =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(maxEntries)
            .expireAfterWrite(timeToLive)
            .build();
  }

  /** Returns a range's extent, or null unless it is valid and lies in one recently read page. */
  ForeignFiles.@Nullable Extent locate(
      ForeignFiles owner, ForeignOutput output, int start, int end) {
    int number = IndexPage.numberFor(start);
    if (start < 0 || end <= start || IndexPage.numberFor(end - 1) != number) {
      return null;
    }
    Seen known = seen.getIfPresent(new Key(owner, output, number));
    if (known == null) {
      return null;
    }
    ForeignFile.Opened data = known.data().get();
    IndexPage page = known.page().get();
    return data == null || !data.channel().isOpen() || page == null || end > page.partitions()
        ? null
        : new ForeignFiles.Extent(data, page.start(start), page.end(end - 1));
  }

  void put(ForeignFiles owner, ForeignOutput output, ForeignFile.Opened data, IndexPage page) {
    seen.put(
        new Key(owner, output, page.number()),
        new Seen(data.weakReference, new WeakReference<>(page)));
  }

  void invalidateAll(ForeignFiles owner) {
    seen.asMap().keySet().removeIf(key -> key.owner().equals(owner));
  }
}
