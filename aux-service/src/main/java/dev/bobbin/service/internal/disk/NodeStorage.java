package dev.bobbin.service.internal.disk;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the stores of all applications on a node share: its folders and the read caches. */
public final class NodeStorage implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeStorage.class);

  /** File work whose failure is logged, because nobody waits for it. */
  @FunctionalInterface
  public interface Chore {
    void run() throws IOException;
  }

  private final List<Path> roots;
  private final Executor janitor;
  private final OpenFiles openFiles;
  private final IndexCache indexes;
  private final long maxBlockBytes;

  /** The janitor must run its tasks one at a time, in order. */
  public NodeStorage(
      List<Path> localDirs,
      int maxOpenFiles,
      long indexCacheBytes,
      long maxBlockBytes,
      Executor janitor) {
    this.maxBlockBytes = maxBlockBytes;
    this.roots = localDirs.stream().map(dir -> dir.resolve("bobbin")).toList();
    this.janitor = janitor;
    openFiles = new OpenFiles(maxOpenFiles, this::inBackground);
    indexes = new IndexCache(indexCacheBytes);
  }

  /** Returns an attempt's store. Its folders appear with its first block. */
  public DiskStore open(String application, int attempt) {
    return new DiskStore(
        new DiskBlockManager(roots, application, attempt), openFiles, indexes, maxBlockBytes);
  }

  /** Returns a store of its own in a subfolder of another. It must be destroyed first. */
  public DiskStore openWithin(DiskStore outer, String folder) {
    return new DiskStore(outer.files().within(folder), openFiles, indexes, maxBlockBytes);
  }

  /** Fences a store at once, and deletes its files in the background. */
  public void destroy(DiskStore store) {
    store.fence();
    inBackground(store::deleteAll);
  }

  /**
   * Deletes what an earlier run of the service left, which the NodeManager never does. Call it
   * before any store is opened. The folders are moved aside now and emptied in the background.
   */
  public void sweep() {
    for (Path root : roots) {
      try {
        List<Path> leftovers = Folders.list(root);
        if (!leftovers.isEmpty()) {
          Path trash = Files.createTempDirectory(root, "trash");
          for (Path leftover : leftovers) {
            Files.move(leftover, trash.resolve(leftover.getFileName()));
          }
          inBackground(() -> Folders.deleteTree(trash));
        }
      } catch (IOException e) {
        LOG.warn("Cannot sweep {}: {}", root, e.toString());
      }
    }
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
    openFiles.close();
  }
}
