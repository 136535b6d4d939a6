package dev.bobbin.service.internal.storage;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.service.internal.storage.block.CopyLimiter;
import dev.bobbin.service.internal.storage.block.DiskBlockManager;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.block.PublishedFiles;
import dev.bobbin.service.internal.storage.cache.CacheStats;
import dev.bobbin.service.internal.storage.cache.IndexCache;
import dev.bobbin.service.internal.storage.cache.OpenFiles;
import dev.bobbin.service.internal.storage.disk.DiskLimits;
import dev.bobbin.service.internal.storage.disk.DiskLocks;
import dev.bobbin.service.internal.storage.disk.LocalDisk;
import dev.bobbin.service.internal.storage.disk.Quota;
import dev.bobbin.service.internal.storage.disk.WriteOffs;
import dev.bobbin.service.internal.storage.foreign.ForeignFiles;
import dev.bobbin.service.internal.storage.foreign.IndexFormat;
import dev.bobbin.service.internal.storage.foreign.OpenGuard;
import dev.bobbin.service.internal.storage.foreign.RecentOutputs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The disks and read caches that all applications on a node share. */
public final class NodeStorage implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeStorage.class);

  private final List<LocalDisk> disks;
  private final DiskLimits limits;
  private final Executor cleaner;
  private final OpenFiles openFiles;
  private final IndexCache indexes;
  private final RecentOutputs recent;
  private final CopyLimiter largeCopies;
  private final ExecutorService openers = OpenGuard.newThreads();
  private int writeOffsSeen;

  /**
   * Creates the storage without touching a disk. No disk takes blocks before {@link #sweep}.
   *
   * @param locks on the local directories; the caller closes them once the cleaner has stopped
   * @param cleaner must run its tasks one at a time, in order
   */
  public NodeStorage(
      List<Path> localDirs,
      DiskLocks locks,
      DiskLimits limits,
      WriteOffs writeOffs,
      Executor cleaner,
      LongSupplier nanoClock) {
    this.limits = limits;
    this.cleaner = cleaner;
    openFiles = new OpenFiles(limits.openFiles(), limits.idleTime());
    largeCopies = new CopyLimiter(limits.largeCopies());
    indexes = new IndexCache(limits.indexCacheBytes());
    recent = new RecentOutputs(limits.openFiles(), RecentOutputs.TIME_TO_LIVE);
    disks =
        localDirs.stream()
            .map(dir -> new LocalDisk(dir, locks, limits, writeOffs, this::inBackground, nanoClock))
            .toList();
  }

  /**
   * Deletes what an earlier run of the service left behind, which the NodeManager never does.
   *
   * @param stores for each running application, the folders that are kept
   * @param spared the other applications whose files are kept, because they may still be running
   */
  public void sweep(Map<String, Set<String>> stores, Predicate<String> spared) {
    disks.forEach(disk -> disk.start(stores, spared));
  }

  /** Returns a store that no later run of the service reads: the next {@link #sweep} deletes it. */
  public DiskStore openTemporary(String application) {
    return open(application, "copies-" + UUID.randomUUID());
  }

  /** Returns the store in one of an application's folders, which appears with its first block. */
  public DiskStore open(String application, String folder) {
    Quota quota = new Quota(application, limits.quotaBytes());
    DiskBlockManager files = new DiskBlockManager(disks, application + "/" + folder, quota, false);
    return new DiskStore(files, openFiles, indexes, largeCopies, limits.maxBlockBytes());
  }

  /** Returns a reader of the files that one application writes itself. */
  public ForeignFiles foreignFiles(IndexFormat format) {
    return new ForeignFiles(
        format, openFiles, indexes, recent, new OpenGuard(openers, OpenGuard.TIMEOUT));
  }

  /** Fences a store at once, and deletes its files in the background. */
  public void destroy(PublishedFiles<?> store) {
    store.fence();
    inBackground(store.application(), store::deleteAll);
  }

  /** Checks the disks' health and closes idle files. One thread calls it every few seconds. */
  public void probeDisks() {
    openFiles.closeIdle();
    disks.forEach(LocalDisk::checkPresent);
    int writeOffs = disks.stream().mapToInt(LocalDisk::generation).sum();
    if (writeOffs != writeOffsSeen) {
      writeOffsSeen = writeOffs;
      // An open file would keep an operator from unmounting the disk.
      openFiles.invalidateAll();
    }
    disks.forEach(LocalDisk::probe);
  }

  /** Returns the local directories that take no blocks at the moment. */
  public List<Path> unhealthyDirs() {
    return disks.stream().filter(disk -> !disk.isHealthy()).map(disk -> disk.localDir).toList();
  }

  public int openFileCount() {
    return openFiles.count();
  }

  public CacheStats fileCacheStats() {
    return openFiles.stats;
  }

  public CacheStats indexCacheStats() {
    return indexes.stats;
  }

  /** Runs file work on the cleaner thread. A failure is logged with its application or path. */
  public void inBackground(Object subject, Io.Action task) {
    cleaner.execute(
        () -> {
          try {
            task.run();
          } catch (IOException | RuntimeException e) {
            LOG.warn("Background file work for {} failed: {}", subject, e.toString());
          }
        });
  }

  @Override
  public void close() {
    openers.shutdown();
    openFiles.close();
  }
}
