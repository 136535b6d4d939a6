package dev.bobbin.service.internal.disk;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the stores of all applications on a node share: its disks and the read caches. */
public final class NodeStorage implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeStorage.class);

  /** File work whose failure is logged, because nobody waits for it. */
  @FunctionalInterface
  public interface Chore {
    void run() throws IOException;
  }

  private final List<LocalDisk> disks;
  private final DiskLimits limits;
  private final Executor janitor;
  private final OpenFiles openFiles;
  private final IndexCache indexes;
  private final RecentOutputs recent;
  private final LongCopies longCopies;
  private final ExecutorService openers = OpenGuard.newThreads();
  private int writeOffsSeen;

  /**
   * Sweeps out what an earlier run of the service left, which the NodeManager never does.
   *
   * @param locks on those directories; the caller closes them once the janitor has ended
   * @param attempts for each application that is still running, the attempt whose files stay
   * @param spared the other applications whose files stay, since they may still be running
   * @param janitor must run its tasks one at a time, in order
   */
  public NodeStorage(
      List<Path> localDirs,
      DiskLocks locks,
      DiskLimits limits,
      Map<String, Integer> attempts,
      Predicate<String> spared,
      WriteOffs writeOffs,
      Executor janitor) {
    this.limits = limits;
    this.janitor = janitor;
    openFiles = new OpenFiles(limits.openFiles(), limits.idleTime());
    longCopies = new LongCopies(limits.longCopies());
    indexes = new IndexCache(limits.indexCacheBytes());
    recent = new RecentOutputs(limits.openFiles(), RecentOutputs.TRUSTED_FOR);
    disks =
        localDirs.stream()
            .map(dir -> new LocalDisk(dir, locks, limits, writeOffs, this::inBackground))
            .toList();
    disks.forEach(disk -> disk.start(attempts, spared));
  }

  /** Returns an attempt's store. Its folders appear with its first block. */
  public DiskStore open(String application, int attempt) {
    return open(
        new DiskBlockManager(
            disks, application, attempt, new Quota(application, limits.quotaBytes())));
  }

  /**
   * Returns a store in a subfolder of another, which takes no more than half of their quota. It
   * must be destroyed first.
   */
  public DiskStore openWithin(DiskStore outer, String folder) {
    return open(outer.files().within(folder));
  }

  private DiskStore open(DiskBlockManager files) {
    return new DiskStore(files, openFiles, indexes, longCopies, limits.maxBlockBytes());
  }

  /** Returns the way to the files that one application writes itself. */
  public ForeignFiles foreignFiles() {
    return new ForeignFiles(openFiles, indexes, recent, new OpenGuard(openers, OpenGuard.DEADLINE));
  }

  /** Fences a store at once, and deletes its files in the background. */
  public void destroy(DiskStore store) {
    store.fence();
    inBackground(store::deleteAll);
  }

  /**
   * Looks at the health of the disks, and closes idle files. Call it every few seconds, from one
   * thread.
   */
  public void probeDisks() {
    openFiles.closeIdle();
    disks.forEach(LocalDisk::checkPresent);
    int writeOffs = disks.stream().mapToInt(LocalDisk::life).sum();
    if (writeOffs != writeOffsSeen) {
      writeOffsSeen = writeOffs;
      // An open file would keep an operator from unmounting the disk.
      openFiles.forgetAll();
    }
    disks.forEach(LocalDisk::probe);
  }

  /** Returns the local directories that take no blocks at the moment. */
  public List<Path> unwellDirs() {
    return disks.stream().filter(disk -> !disk.isWell()).map(disk -> disk.localDir).toList();
  }

  public int openFileCount() {
    return openFiles.count();
  }

  public HitCount fileLookUps() {
    return openFiles.lookUps;
  }

  public HitCount indexLookUps() {
    return indexes.lookUps;
  }

  public void inBackground(Chore chore) {
    janitor.execute(
        () -> {
          try {
            chore.run();
          } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot clean up: {}", e.toString());
          }
        });
  }

  @Override
  public void close() {
    openers.shutdown();
    openFiles.close();
  }
}
