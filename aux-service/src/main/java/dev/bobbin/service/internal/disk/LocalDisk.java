package dev.bobbin.service.internal.disk;

import static java.util.Objects.requireNonNull;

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
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bobbin's folder in one of the NodeManager's local directories, and whether it can be used.
 *
 * <p>A disk on which a write has failed is still read. One that has vanished, or kept a block that
 * was to be removed, is written off: nothing on it counts any more, and it is emptied before it is
 * used again. Otherwise a removed block could come back, and win over a newer one of its name. An
 * I/O error leads to that only if it outlasts {@link IoRetries}.
 *
 * <p>Nothing is swept or written without the directory's lock. A disk that is written off gives the
 * lock up, so that it can be unmounted.
 */
final class LocalDisk {
  private static final Logger LOG = LoggerFactory.getLogger(LocalDisk.class);
  private static final int PROBE_BYTES = 4096;

  /** Any more wait for the sweep at the next start. */
  private static final int MAX_UNDELETED = 1024;

  private enum State {
    WELL,
    UNWRITABLE,
    WRITTEN_OFF
  }

  final Path root;

  final Path localDir;
  private final DiskLimits limits;
  private final DiskLocks locks;
  private final WriteOffs writeOffs;
  private final BlockingQueue<Path> undeleted = new LinkedBlockingQueue<>(MAX_UNDELETED);
  private final Consumer<NodeStorage.Chore> background;
  private final AtomicReference<State> state = new AtomicReference<>(State.UNWRITABLE);
  private final AtomicInteger life = new AtomicInteger();
  private volatile @Nullable FileStore space;

  LocalDisk(
      Path localDir,
      DiskLocks locks,
      DiskLimits limits,
      WriteOffs writeOffs,
      Consumer<NodeStorage.Chore> background) {
    this.locks = locks;
    this.writeOffs = writeOffs;
    this.localDir = localDir;
    this.limits = limits;
    this.background = background;
    root = localDir.resolve("bobbin");
  }

  /** Sweeps out all but these attempts and applications, and sees whether the disk is well. */
  void start(Map<String, Integer> attempts, Predicate<String> spared) {
    if (writeOffs.isWrittenOff(localDir)) {
      state.set(State.WRITTEN_OFF);
      probe();
      return;
    }
    try {
      new IoRetries().run(() -> sweep(attempts, spared));
    } catch (IOException e) {
      writeOff(e);
      return;
    }
    try {
      tryWriting();
      state.set(State.WELL);
    } catch (IOException e) {
      LOG.warn("Writing no blocks to {} until it is well: {}", localDir, e.toString());
    }
  }

  private void sweep(Map<String, Integer> attempts, Predicate<String> spared) throws IOException {
    createRoot();
    List<Path> leftovers = new ArrayList<>();
    for (Path application : Folders.list(root)) {
      String name = application.getFileName().toString();
      Integer attempt = attempts.get(name);
      if (attempt != null) {
        Folders.list(application).stream()
            .filter(folder -> !folder.endsWith(attempt.toString()))
            .forEach(leftovers::add);
      } else if (!spared.test(name)) {
        leftovers.add(application);
      }
    }
    discard(leftovers);
  }

  boolean isWell() {
    return state.get() == State.WELL;
  }

  boolean isReadable() {
    return state.get() != State.WRITTEN_OFF;
  }

  /** Returns a number that changes whenever the disk's contents are written off. */
  int life() {
    return life.get();
  }

  /** Returns whether this much more would leave the reserve free. */
  boolean hasRoom(long bytes) throws IOException {
    FileStore store = space;
    if (store == null) {
      store = Files.getFileStore(root);
      space = store;
    }
    return store.getUsableSpace() - bytes >= limits.freeBytesOf(store.getTotalSpace());
  }

  /** Returns whether the disk is still there, and writes it off if not. */
  boolean checkPresent() {
    try {
      // The dot also tests the right to look inside.
      if (isReadable() && !new IoRetries().call(() -> Folders.isFolder(root.resolve(".")))) {
        writeOff(new NoSuchFileException(root.toString()));
      }
    } catch (IOException e) {
      writeOff(e);
    }
    return isReadable();
  }

  /** Takes note of a write that failed, and returns the failure. */
  IOException failed(IOException failure) {
    // A file that is not there was removed by someone else, unless the whole disk is gone.
    if (checkPresent()
        && !(failure instanceof NoSuchFileException)
        && state.compareAndSet(State.WELL, State.UNWRITABLE)) {
      LOG.warn("Writing no blocks to {} until it is well: {}", localDir, failure.toString());
    }
    return failure;
  }

  synchronized void writeOff(IOException cause) {
    if (isReadable()) {
      writeOffs.setWrittenOff(localDir, true);
      state.set(State.WRITTEN_OFF);
      life.incrementAndGet();
      LOG.warn(
          "The blocks in {} are lost, and it takes none until it is well: {}",
          localDir,
          cause.toString());
    }
  }

  /** Deletes a folder of an attempt that has ended, now or once that works. */
  void deleteEnded(Path folder) {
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

  /**
   * Notices a disk that has vanished, and takes back one that is well again. One thread calls it.
   */
  void probe() {
    checkPresent();
    State before = state.get();
    if (before == State.WELL) {
      Path folder = undeleted.poll();
      if (folder != null) {
        background.accept(() -> deleteEnded(folder));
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
      if (state.compareAndSet(before, State.WELL)) {
        LOG.info("{} is well again", localDir);
      }
    } catch (IOException stillUnwell) {
      if (before == State.WRITTEN_OFF) {
        locks.release(localDir);
      }
      LOG.debug("{} is still unwell", localDir, stillUnwell);
    }
  }

  /** The local directory is YARN's to create: containers have to get through it. */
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

  /** Moves these aside now, which takes no free space, and deletes them in the background. */
  private void discard(List<Path> leftovers) throws IOException {
    for (Path leftover : leftovers) {
      locks.acquire(localDir);
      Path trash =
          Files.move(
              leftover, root.resolve("trash-" + UUID.randomUUID()), StandardCopyOption.ATOMIC_MOVE);
      background.accept(() -> Folders.deleteTree(trash));
    }
  }
}
