package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.executor.FileSystems;
import java.io.File;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsAction;

/** Refuses output folders that a job cannot write, or not without harm. */
public final class OutputChecks {
  private OutputChecks() {}

  /**
   * Reads {@code --out}. A store that cannot hold output is refused, with or without its connector.
   */
  public static Path resolve(Configuration conf, String text) throws IOException {
    Optional<Path> typed = UserPaths.withScheme(text);
    AtomicRename.require(
        conf,
        typed.isPresent() ? typed.get() : UserPaths.resolve(conf, text),
        "Give --out a folder on HDFS, and copy the result.");
    return UserPaths.resolve(conf, text);
  }

  /** Refuses a place that the output cannot go to, or not without {@code --overwrite}. */
  public static void check(Configuration conf, Path folder, boolean overwrite) throws IOException {
    FileSystem fileSystem = FileSystems.of(folder, conf);
    Path existing = Listings.nearestExisting(fileSystem, folder);
    if (!fileSystem.getFileStatus(existing).isDirectory()) {
      throw new IllegalArgumentException(
          "The output needs a folder, but " + existing + " is a file");
    } else if (fileSystem instanceof RawLocalFileSystem local
        && !local.pathToFile(existing).canWrite()) {
      throw new IllegalArgumentException(
          "The output cannot be written: " + existing + " is read-only");
    } else if (!overwrite && existing.equals(folder) && fileSystem.listStatus(folder).length > 0) {
      throw notEmpty(folder);
    } else if (fileSystem.getUri().getScheme().equals("hdfs")) {
      // Only a NameNode can tell. For others, Hadoop guesses from the permission bits.
      fileSystem.access(existing, FsAction.WRITE);
    }
  }

  static IllegalArgumentException notEmpty(Path folder) {
    return new IllegalArgumentException(
        "The output folder " + folder + " is not empty. Add --overwrite to replace what it holds.");
  }

  /** Refuses to overwrite a folder that holds any of these, however each is spelled. */
  public static void checkSpares(Configuration conf, Path folder, List<Path> needed)
      throws IOException {
    if (!FileSystems.of(folder, conf).exists(folder)) {
      return;
    }
    Path doomed = real(conf, folder);
    String prefix = withSlash(doomed);
    Set<Path> otherFolders = new HashSet<>();
    for (Path path : needed) {
      Path real = real(conf, path);
      Path twin = new Path(real, new Path(null, null, doomed.toUri().getPath()));
      if (withSlash(real).startsWith(prefix)
          && otherFolders.add(twin)
          && isSame(conf, twin, doomed)) {
        throw new IllegalArgumentException(
            "--overwrite would delete " + path + ", which the job needs. Choose another --out.");
      }
    }
  }

  /** Follows links and mount tables. */
  private static Path real(Configuration conf, Path path) throws IOException {
    FileSystem fileSystem = FileSystems.of(path, conf);
    Path mounted =
        fileSystem.getChildFileSystems() != null && fileSystem.exists(path)
            ? fileSystem.resolvePath(path)
            : path;
    return "file".equals(mounted.toUri().getScheme())
        ? new Path("file", null, new File(mounted.toUri().getPath()).getCanonicalPath())
        : mounted;
  }

  /**
   * Compares two folders of one path. One HDFS goes by many names, with and without a port, by its
   * name service or over HTTP, so where those differ the folder's time of change decides.
   */
  private static boolean isSame(Configuration conf, Path one, Path other) throws IOException {
    return one.equals(other)
        || (FileSystems.of(one, conf).exists(one)
            && changedAt(conf, one) == changedAt(conf, other));
  }

  private static long changedAt(Configuration conf, Path folder) throws IOException {
    return FileSystems.of(folder, conf).getFileStatus(folder).getModificationTime();
  }

  private static String withSlash(Path path) {
    String text = path.toUri().getPath();
    return text.endsWith("/") ? text : text + "/";
  }
}
