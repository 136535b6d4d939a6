package dev.bobbin.service.internal.disk;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.lang.ref.WeakReference;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A short cut from a {@link FinalOutput} to its open file and index page. Making two paths and
 * looking at both costs several times as much as reading a small block.
 *
 * <p>It keeps neither a file open nor a page in memory, so the other caches' bounds hold.
 */
final class RecentOutputs {
  /** How long a file that was deleted behind the service's back may still be served. */
  static final Duration TRUSTED_FOR = Duration.ofSeconds(1);

  private record Key(ForeignFiles owner, FinalOutput output, int page) {}

  private record Seen(WeakReference<ForeignFile.Opened> data, WeakReference<IndexPage> page) {}

  private final Cache<Key, Seen> seen;

  RecentOutputs(int maxEntries, Duration trustedFor) {
    seen =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(maxEntries)
            .expireAfterWrite(trustedFor)
            .build();
  }

  /** Returns null unless the range is sound and lies in one page that was read lately. */
  ForeignFiles.@Nullable Extent locate(ForeignFiles owner, FinalOutput output, int start, int end) {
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

  void remember(ForeignFiles owner, FinalOutput output, ForeignFile.Opened data, IndexPage page) {
    seen.put(
        new Key(owner, output, page.number()), new Seen(data.weakly, new WeakReference<>(page)));
  }

  void forgetAll(ForeignFiles owner) {
    seen.asMap().keySet().removeIf(key -> key.owner().equals(owner));
  }
}
