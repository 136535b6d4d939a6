package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.StringUtils;

/**
 * Refuses file systems that lack an atomic rename, on which a job could commit twice or in part.
 * Attempts fence each other and publish their parts by renaming. On an object store a rename is a
 * copy and a delete, and two drivers can both succeed at that.
 */
public final class AtomicRename {
  private static final Set<String> SCHEMES =
      Set.of("file", "hdfs", "webhdfs", "swebhdfs", "maprfs");

  /** Azure's store renames atomically only with a hierarchical namespace, which ACLs need too. */
  private static final Set<String> WITH_ACLS = Set.of("abfs", "abfss");

  private AtomicRename() {}

  /**
   * Checks the file system of a qualified path.
   *
   * @param remedy what the user can do instead, as a sentence
   * @throws IllegalArgumentException if the path's file system is not known to rename atomically
   */
  public static void require(Configuration conf, Path path, String remedy) throws IOException {
    Path real = path;
    if (isAtomic(conf, path) || "viewfs".equals(path.toUri().getScheme())) {
      // Resolve mount tables, which may lead to any file system, even under the scheme hdfs.
      FileSystem fileSystem = FileSystems.of(path, conf);
      real = fileSystem.resolvePath(Listings.nearestExisting(fileSystem, path));
    }
    if (!isAtomic(conf, real)) {
      throw new IllegalArgumentException(
          "%s is on %s, which is not known to rename files atomically, so a job's output could be committed twice or in part. %s If that file system does rename atomically, add it to %s."
              .formatted(
                  path, real.toUri().getScheme(), remedy, Settings.ATOMIC_RENAME_SCHEMES.key()));
    }
  }

  private static boolean isAtomic(Configuration conf, Path path) throws IOException {
    String scheme = path.toUri().getScheme();
    return SCHEMES.contains(scheme)
        || StringUtils.getTrimmedStringCollection(Settings.ATOMIC_RENAME_SCHEMES.get(conf))
            .contains(scheme)
        || (WITH_ACLS.contains(scheme)
            && FileSystems.of(path, conf).hasPathCapability(path, CommonPathCapabilities.FS_ACLS));
  }
}
