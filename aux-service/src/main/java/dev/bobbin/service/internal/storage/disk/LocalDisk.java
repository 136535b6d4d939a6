package dev.bobbin.service.internal.storage.disk;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bobbin's folder in one of the NodeManager's local directories, and its health.
 *
 * <p>A disk on which a write has failed is still read. A disk that has vanished, or cannot delete a
 * block, is written off: its contents count as lost, and it is emptied before it is used again.
 * Otherwise a removed block could come back, and win over a newer one of the same name. An I/O
 * error leads to a write-off only if it outlasts the retries.
 *
 * <p>Nothing is swept or written without the directory's lock. A disk that is written off releases
 * the lock, so that it can be unmounted.
 */
public final class LocalDisk {
  private static final Logger LOG = LoggerFactory.getLogger(LocalDisk.class);
  private static final int PROBE_BYTES = 4096;

  /** Bounds the failed deletions that are retried. The next start sweeps up the rest. */
  private static final int MAX_UNDELETED = 1024;

  /**
   * A disk starts UNWRITABLE. A successful probe makes UNWRITABLE or WRITTEN_OFF (once emptied)
   * HEALTHY. A failed write makes HEALTHY UNWRITABLE. A write-off leads from either to WRITTEN_OFF.
   */
  private enum State {
    HEALTHY,
    UNWRITABLE,
    WRITTEN_OFF
  }

  public final Path root;
  public final Path localDir;
  private final DiskLimits limits;
  private final DiskLocks locks;
  private final WriteOffs writeOffs;
  private final BlockingQueue<Path> undeleted = new LinkedBlockingQueue<>(MAX_UNDELETED);
  private final BiConsumer<Path, Io.Action> background;
  private final LongSupplier nanoClock;
  private final AtomicReference<State> state = new AtomicReference<>(State.UNWRITABLE);
  private final AtomicInteger generation = new AtomicInteger();
  private volatile @Nullable FileStore space;

  public LocalDisk(
      Path localDir,
      DiskLocks locks,
      DiskLimits limits,
      WriteOffs writeOffs,
      BiConsumer<Path, Io.Action> background,
      LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    this.locks = locks;
    this.writeOffs = writeOffs;
    this.localDir = localDir;
    this.limits = limits;
    this.background = background;
    root = localDir.resolve("bobbin");
  }

  /** Deletes all but these stores and applications, and tests whether the disk is writable. */
  public void start(Map<String, Set<String>> stores, Predicate<String> spared) {
    if (writeOffs.isWrittenOff(localDir)) {
      state.set(State.WRITTEN_OFF);
      probe();
      return;
    }
    if (!runOrWriteOff(() -> sweep(stores, spared))) {
      return;
    }
    try {
      tryWriting();
      state.set(State.HEALTHY);
    } catch (IOException e) {
      LOG.warn("Writing no blocks to {} until it is healthy: {}", localDir, e.toString());
    }
  }

  private void sweep(Map<String, Set<String>> stores, Predicate<String> spared) throws IOException {
    createRoot();
    List<Path> leftovers = new ArrayList<>();
    for (Path application : Folders.list(root)) {
      String name = application.getFileName().toString();
      Set<String> kept = stores.get(name);
      if (kept != null) {
        List<Path> all = Folders.list(application);
        List<Path> others =
            all.stream().filter(folder -> !kept.contains(folder.getFileName().toString())).toList();
        leftovers.addAll(others.size() == all.size() ? List.of(application) : others);
      } else if (!spared.test(name)) {
        leftovers.add(application);
      }
    }
    discard(leftovers);
  }

  public boolean isHealthy() {
    return state.get() == State.HEALTHY;
  }

  public boolean isReadable() {
    return state.get() != State.WRITTEN_OFF;
  }

  /** Returns a number that changes whenever the disk's contents are written off. */
  public int generation() {
    return generation.get();
  }

  /** Returns whether the reserve would stay free after writing this many bytes. */
  public boolean hasRoom(long bytes) throws IOException {
    FileStore store = space;
    if (store == null) {
      store = Files.getFileStore(root);
      space = store;
    }
    return store.getUsableSpace() - bytes >= limits.freeBytesOf(store.getTotalSpace());
  }

  /** Returns whether the disk is still there, and writes it off if not. */
  public boolean checkPresent() {
    // Resolving "." also tests the permission to enter the folder.
    Io.Call<Boolean> isThere = () -> Folders.isFolder(root.resolve("."));
    try {
      if (isReadable() && !FileIo.retrying(FileIo.newRetry(nanoClock), isThere)) {
        writeOff(new NoSuchFileException(root.toString()));
      }
    } catch (IOException e) {
      writeOff(e);
    }
    return isReadable();
  }

  /** Marks the disk unwritable after a failed write, and returns the failure. */
  public IOException failed(IOException failure) {
    // A missing file is no fault of a disk that is still present: another thread deleted it.
    if (checkPresent()
        && !(failure instanceof NoSuchFileException)
        && state.compareAndSet(State.HEALTHY, State.UNWRITABLE)) {
      LOG.warn("Writing no blocks to {} until it is healthy: {}", localDir, failure.toString());
    }
    return failure;
  }

  /** Runs an operation with retries and returns true, or writes the disk off and returns false. */
  public boolean runOrWriteOff(Io.Action operation) {
    try {
      return FileIo.retrying(
          FileIo.newRetry(nanoClock),
          () -> {
            operation.run();
            return true;
          });
    } catch (IOException e) {
      writeOff(e);
      return false;
    }
  }

  public static StatusException noRoom(String problem) {
    return StatusException.noRoom(
        "%s. A disk counts as full at %s below the level at which YARN would take it offline."
            .formatted(problem, Settings.SERVICE_RESERVE.key()));
  }

  private synchronized void writeOff(IOException cause) {
    if (isReadable()) {
      writeOffs.setWrittenOff(localDir, true);
      state.set(State.WRITTEN_OFF);
      generation.incrementAndGet();
      LOG.warn(
          "The blocks in {} are lost, and it takes none until it is healthy: {}",
          localDir,
          cause.toString());
    }
  }

  /** Deletes the folder of an attempt that has ended. If that fails, later probes try again. */
  public void deleteEnded(Path folder) {
    try {
      Folders.deleteTree(folder);
      Files.deleteIfExists(requireNonNull(folder.getParent()));
    } catch (DirectoryNotEmptyException anotherStoreIsThere) {
      // That store will remove the outer folder.
    } catch (IOException e) {
      if (!undeleted.offer(folder)) {
        LOG.warn("Leaving {} until the next start: {}", folder, e.toString());
      }
    }
  }

  /** Detects a vanished disk, and puts a recovered one back in use. Only one thread calls it. */
  public void probe() {
    checkPresent();
    State before = state.get();
    if (before == State.HEALTHY) {
      Path folder = undeleted.poll();
      if (folder != null) {
        background.accept(folder, () -> deleteEnded(folder));
      }
      return;
    }
    try {
      if (before == State.WRITTEN_OFF) {
        // Another disk may be mounted here by now, with lock files of its own.
        locks.release(localDir);
        createRoot();
        discard(Folders.list(root));
        space = null;
        writeOffs.setWrittenOff(localDir, false);
      }
      tryWriting();
      if (state.compareAndSet(before, State.HEALTHY)) {
        LOG.info("{} is healthy again", localDir);
      }
    } catch (IOException stillFailing) {
      if (before == State.WRITTEN_OFF) {
        locks.release(localDir);
      }
      LOG.debug("{} is still unhealthy", localDir, stillFailing);
    }
  }

  /** Creates Bobbin's folder, but not the local directory, whose permissions YARN must set. */
  private void createRoot() throws IOException {
    if (!Folders.isFolder(localDir)) {
      throw new NoSuchFileException(localDir.toString());
    }
    Folders.create(root);
  }

  private void tryWriting() throws IOException {
    locks.acquire(localDir);
    Path probe = root.resolve("probe");
    try {
      Files.write(probe, new byte[PROBE_BYTES]);
    } finally {
      Files.deleteIfExists(probe);
    }
  }

  /** Renames leftovers to trash, which needs no free space, and deletes them in the background. */
  private void discard(List<Path> leftovers) throws IOException {
    for (Path leftover : leftovers) {
      locks.acquire(localDir);
      Path trash = root.resolve("trash-" + UUID.randomUUID());
      Files.move(leftover, trash, StandardCopyOption.ATOMIC_MOVE);
      background.accept(leftover, () -> Folders.deleteTree(trash));
    }
  }
}
