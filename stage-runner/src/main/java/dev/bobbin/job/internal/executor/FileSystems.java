package dev.bobbin.job.internal.executor;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.jspecify.annotations.Nullable;

/**
 * Keeps Bobbin's own file system instances. It avoids those that Hadoop shares within a JVM, since
 * a job's code may close them while other tasks read and write.
 */
public final class FileSystems {
  private record Key(
      @Nullable String scheme, @Nullable String authority, UserGroupInformation user) {}

  /** Hadoop closes them when the JVM exits. */
  @GuardedBy("FileSystems.class")
  private static final Map<Key, FileSystem> OPEN = new HashMap<>();

  private FileSystems() {}

  /**
   * Returns the file system of a qualified path. The local one uses no {@code .crc} files: their
   * code fails on names with a colon, and they make Hadoop refuse a result that its owner edits.
   */
  public static synchronized FileSystem of(Path path, Configuration conf) throws IOException {
    URI uri = path.toUri();
    if (conf.getBoolean("fs." + uri.getScheme() + ".impl.disable.cache", false)) {
      return raw(path.getFileSystem(conf));
    }
    Key key = new Key(uri.getScheme(), uri.getAuthority(), UserGroupInformation.getCurrentUser());
    FileSystem fileSystem = OPEN.get(key);
    if (fileSystem == null) {
      fileSystem = FileSystem.newInstance(uri, conf);
      OPEN.put(key, fileSystem);
    }
    return raw(fileSystem);
  }

  private static FileSystem raw(FileSystem fileSystem) {
    return fileSystem instanceof LocalFileSystem local ? local.getRawFileSystem() : fileSystem;
  }

  /** Returns, for an error message, where the user should add a missing library. */
  public static String classPathToFix(Configuration conf) {
    return Settings.CLASS_PATH_ON_NODES.get(conf).isEmpty()
        ? "HADOOP_CLASSPATH or --jars"
        : "both HADOOP_CLASSPATH and " + Settings.CLASS_PATH_ON_NODES.key() + ", or to --jars";
  }

  /** Returns a path whose {@code getFileSystem} gives the instance from {@link #of}. */
  static Path pinned(URI file) {
    return new Path(file) {
      private static final long serialVersionUID = 1;

      @Override
      public FileSystem getFileSystem(Configuration conf) throws IOException {
        return of(this, conf);
      }
    };
  }
}
