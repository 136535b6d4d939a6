package dev.bobbin.service.internal.disk;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.NoSuchFileException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One application's {@link ForeignFile}s, read through the node's caches. Each call looks whether
 * those are stale, except that a {@link FinalOutput} is trusted for a moment.
 */
public final class ForeignFiles {
  private final OpenFiles openFiles;
  private final IndexCache indexes;
  private final RecentOutputs recent;
  final OpenGuard guard;

  ForeignFiles(OpenFiles openFiles, IndexCache indexes, RecentOutputs recent, OpenGuard guard) {
    this.recent = recent;
    this.guard = guard;
    this.openFiles = openFiles;
    this.indexes = indexes;
  }

  /** Where some bytes lay in one version of a file. It keeps no file open. */
  public static final class Extent {
    private final FileVersion version;
    private final WeakReference<ForeignFile.Opened> file;
    private final long start;
    private final long end;

    Extent(ForeignFile.Opened file, long start, long end) {
      this.version = file.version;
      this.file = file.weakly;
      this.start = start;
      this.end = end;
    }

    public long length() {
      return end - start;
    }
  }

  /** A data file with an index of plain {@code i64} offsets, as both were when they were opened. */
  public final class Output implements AutoCloseable {
    private final ForeignFile.Opened data;
    private final ForeignFile index;
    private final FileVersion indexVersion;
    private @Nullable IndexPage lastPage;

    private Output(ForeignFile.Opened data, ForeignFile index, FileVersion indexVersion) {
      this.data = data;
      this.index = index;
      this.indexVersion = indexVersion;
    }

    /** Opens partitions {@code start} until {@code end}. */
    public FileRange partitions(int start, int end) throws IOException {
      Extent extent = locate(start, end);
      data.retain();
      return range(data, extent.start, extent.end);
    }

    private Extent locate(int start, int end) throws IOException {
      long partitions = indexVersion.size() / Long.BYTES - 1;
      if (start < 0 || end <= start || end > partitions) {
        // Nothing is said of a file before it has been checked.
        pageOf(0);
        throw StatusException.invalid(
            "%s has %d partitions, and so not %d to %d"
                .formatted(index.path(), partitions, start, end - 1));
      }
      long from = pageOf(start).start(start);
      long until = pageOf(end - 1).end(end - 1);
      if (until < from) {
        throw StatusException.corrupt(index.path() + " has offsets that go backwards");
      }
      return new Extent(data, from, until);
    }

    private IndexPage pageOf(int partition) throws IOException {
      if (lastPage == null || lastPage.number() != IndexPage.numberFor(partition)) {
        lastPage =
            indexes.pageOf(ForeignFiles.this, index, indexVersion, data.version.size(), partition);
      }
      return lastPage;
    }

    @Override
    public void close() {
      openFiles.release(data);
    }
  }

  public FileRange whole(ForeignFile file) throws IOException {
    ForeignFile.Opened opened = acquire(file, file::isStill);
    return range(opened, 0, opened.version.size());
  }

  public Output output(ForeignFile data, ForeignFile index) throws IOException {
    ForeignFile.Opened opened = acquire(data, data::isStill);
    try {
      return new Output(opened, index, index.version());
    } catch (IOException e) {
      openFiles.release(opened);
      throw e;
    }
  }

  /** Finds partitions {@code start} until {@code end}, for a later {@link #reopen}. */
  public Extent locate(FinalOutput name, int start, int end) throws IOException {
    Extent extent = recent.locate(this, name, start, end);
    if (extent != null) {
      openFiles.lookUps.hit();
      indexes.lookUps.hit();
      return extent;
    }
    try (Output output = output(name.data(), name.index())) {
      extent = output.locate(start, end);
      recent.remember(this, name, output.data, output.pageOf(end - 1));
      return extent;
    }
  }

  /** Opens what the same request has located, and so does not look at the path again. */
  public FileRange reopen(FinalOutput name, Extent extent) throws IOException {
    ForeignFile.Opened same = extent.file.get();
    if (same != null && same.retain()) {
      return range(same, extent.start, extent.end);
    }
    ForeignFile file = name.data();
    ForeignFile.Opened opened = acquire(file, extent.version::equals);
    if (!opened.version.equals(extent.version)) {
      openFiles.release(opened);
      throw file.changed();
    }
    return range(opened, extent.start, extent.end);
  }

  /** Returns whether there was such a file. */
  public boolean delete(ForeignFile file) throws IOException {
    try {
      file.delete(guard);
      return true;
    } catch (NoSuchFileException gone) {
      return false;
    } finally {
      openFiles.forget(this, file.path());
    }
  }

  /** Empties the caches of these files. */
  public void forgetAll() {
    openFiles.forgetAll(this, name -> true);
    indexes.forgetAll(this);
    recent.forgetAll(this);
  }

  private FileRange range(ForeignFile.Opened file, long start, long end) {
    return new FileRange(openFiles, file, file.version.modifiedNanos(), start, end);
  }

  private ForeignFile.Opened acquire(ForeignFile file, Predicate<FileVersion> isCurrent)
      throws IOException {
    if (openFiles.acquireIfOpen(this, file.path()) instanceof ForeignFile.Opened cached) {
      if (isCurrent.test(cached.version)) {
        return cached;
      }
      openFiles.forget(this, file.path());
      openFiles.release(cached);
    }
    ForeignFile.Opened opened = file.open(guard);
    openFiles.add(this, file.path(), opened);
    return opened;
  }
}
