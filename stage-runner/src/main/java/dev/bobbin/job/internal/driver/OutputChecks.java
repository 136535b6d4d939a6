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

/** Refuses output folders that a job cannot write, or could write only by destroying data. */
public final class OutputChecks {
  private OutputChecks() {}

  /** Resolves {@code --out}. An object store is refused even if its connector is missing. */
  public static Path resolve(Configuration conf, String text) throws IOException {
    Optional<Path> typed = UserPaths.withScheme(text);
    AtomicRename.require(
        conf,
        typed.isPresent() ? typed.get() : UserPaths.resolve(conf, text),
        "Give --out a folder on HDFS, and copy the result.");
    return UserPaths.resolve(conf, text);
  }

  /** Refuses a folder that cannot be written, or that is not empty without {@code --overwrite}. */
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
      // Check access on HDFS alone: elsewhere Hadoop only guesses from the permission bits.
      fileSystem.access(existing, FsAction.WRITE);
    }
  }

  static IllegalArgumentException notEmpty(Path folder) {
    return new IllegalArgumentException(
        "The output folder " + folder + " is not empty. Add --overwrite to replace what it holds.");
  }

  /** Refuses to overwrite a folder that holds a needed path, however either is spelled. */
  public static void checkNotOverwritten(Configuration conf, Path folder, List<Path> needed)
      throws IOException {
    if (!FileSystems.of(folder, conf).exists(folder)) {
      return;
    }
    Path output = real(conf, folder);
    String prefix = withSlash(output);
    Set<Path> compared = new HashSet<>();
    for (Path path : needed) {
      Path real = real(conf, path);
      Path candidate = new Path(real, new Path(null, null, output.toUri().getPath()));
      if (withSlash(real).startsWith(prefix)
          && compared.add(candidate)
          && isSame(conf, candidate, output)) {
        throw new IllegalArgumentException(
            "--overwrite would delete " + path + ", which the job needs. Choose another --out.");
      }
    }
  }

  /** Resolves symbolic links and mount tables. */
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
   * Returns whether two URIs with the same path are one folder. One HDFS has many names (with or
   * without a port, by name service, over HTTP), so if those differ, modification times decide.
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
