package dev.bobbin.service.internal.disk;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The index pages that were read lately, up to a size in bytes. Pages are keyed by their data
 * file's stamp, or by the version of a foreign index, so one can never be stale, and those of
 * removed files age out or go with their store.
 */
final class IndexCache {
  /** A key, a page and Caffeine's node, beside the offsets. */
  private static final int ENTRY_OVERHEAD_BYTES = 200;

  private record Key(Object owner, @Nullable FileVersion foreign, long stamp, int page) {}

  private final Cache<Key, IndexPage> pages;

  final HitCount lookUps = new HitCount();

  IndexCache(long maxBytes) {
    pages =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(maxBytes)
            .expireAfterAccess(Duration.ofMinutes(10))
            .weigher((Key key, IndexPage page) -> ENTRY_OVERHEAD_BYTES + page.offsetBytes())
            .build();
  }

  /** Returns the page that holds a partition of an output, which must have {@code partitions}. */
  IndexPage pageOf(
      OpenBlock data,
      BlockId.ShuffleData output,
      DiskBlockManager files,
      int partitions,
      int partition)
      throws IOException {
    IndexPage page = data.lastPage.get();
    if (page == null || page.number() != IndexPage.numberFor(partition)) {
      page = cachedPage(data, output, files, partitions, partition);
      data.lastPage = new WeakReference<>(page);
    } else {
      lookUps.hit();
    }
    checkPartitions(page, output, partitions);
    return page;
  }

  /** Returns the page that holds a partition, from this version of a foreign index. */
  IndexPage pageOf(
      ForeignFiles owner, ForeignFile index, FileVersion version, long dataLength, int partition)
      throws IOException {
    Key key = new Key(owner, version, dataLength, IndexPage.numberFor(partition));
    IndexPage page = pages.getIfPresent(key);
    if (page != null) {
      lookUps.hit();
      return page;
    }
    lookUps.miss();
    boolean settled = version.isSettled();
    try (ForeignFile.Opened opened = index.open(owner.guard)) {
      if (!opened.version.equals(version)) {
        throw index.changed();
      }
      page =
          IndexPage.readPlain(
              opened.channel(), version.size(), key.page(), dataLength, index.path());
    }
    if (settled) {
      pages.put(key, page);
    }
    return page;
  }

  void forgetAll(Object owner) {
    pages.asMap().keySet().removeIf(key -> key.owner().equals(owner));
  }

  private IndexPage cachedPage(
      OpenBlock data,
      BlockId.ShuffleData output,
      DiskBlockManager files,
      int partitions,
      int partition)
      throws IOException {
    Key key = new Key(files, null, data.header().stamp(), IndexPage.numberFor(partition));
    IndexPage page = pages.getIfPresent(key);
    if (page == null) {
      BlockId index = DiskStore.indexOf(output);
      Path path = files.find(index).orElseThrow(() -> DiskStore.notFound(index));
      try (FileChannel file = FileChannel.open(path)) {
        // A page past the end means a wrong request, not damage, so ask the first page.
        if (key.page() > 0) {
          checkPartitions(IndexPage.read(file, 0, data.header(), index.name()), output, partitions);
        }
        page = IndexPage.read(file, key.page(), data.header(), index.name());
      }
      pages.put(key, page);
      lookUps.miss();
    } else {
      lookUps.hit();
    }
    return page;
  }

  private static void checkPartitions(IndexPage page, BlockId output, int expected) {
    if (page.partitions() != expected) {
      throw StatusException.invalid(
          output.name()
              + " was written with "
              + page.partitions()
              + " partitions, but is read with "
              + expected);
    }
  }
}
