package dev.bobbin.job.internal.executor;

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
 * The file systems that Bobbin itself uses for a job. They are not the instances that Hadoop shares
 * within a JVM, which a job's code may close while other tasks read and write.
 */
public final class FileSystems {
  private record Key(
      @Nullable String scheme, @Nullable String authority, UserGroupInformation user) {}

  /** Hadoop closes them when the JVM exits. */
  private static final Map<Key, FileSystem> OPEN = new HashMap<>();

  private FileSystems() {}

  /**
   * Returns the file system of a qualified path. The local one does without {@code .crc} files:
   * their code fails on a name with a colon, and one beside a result would make Hadoop refuse it
   * once its owner edits it.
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

  /** Names where a user puts a library that a job lacks. */
  public static String classPathToFix(Configuration conf) {
    return Settings.CLASS_PATH_ON_NODES.get(conf).isEmpty()
        ? "HADOOP_CLASSPATH or --jars"
        : "both HADOOP_CLASSPATH and " + Settings.CLASS_PATH_ON_NODES.key() + ", or to --jars";
  }

  /** Returns the same path, for code of Hadoop's that asks a path for its file system. */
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
