package dev.bobbin.job.internal.driver;

import java.io.IOException;
import java.net.URI;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Reads the paths that users type, the same way at the terminal and in the driver. */
public final class UserPaths {
  /** Where the command line records what relative paths start from. It is not a setting. */
  private static final String BASE_KEY = "bobbin-internal.working-directory";

  private static final Pattern SCHEME = Pattern.compile("[A-Za-z][A-Za-z0-9+.-]*:/");

  private UserPaths() {}

  /**
   * Fixes the base, for this process and for those that get this configuration: the default file
   * system's working directory.
   */
  public static void fixBase(Configuration conf) throws IOException {
    // Encoded, because a configuration expands ${...} in its values.
    conf.set(BASE_KEY, FileSystem.get(conf).getWorkingDirectory().toUri().toString());
  }

  /** Returns a path with its file system's scheme. */
  public static Path resolve(Configuration conf, String text) throws IOException {
    if (text.isEmpty()) {
      throw new IllegalArgumentException("A path cannot be empty");
    }
    // A colon alone does not make a URI: it is common in names with a time of day.
    Path path =
        SCHEME.matcher(text).lookingAt()
            ? new Path(text)
            : new Path(null, null, text.startsWith("/") ? text : "./" + text);
    String base = conf.getRaw(BASE_KEY);
    if (base != null && !path.isAbsolute()) {
      path = new Path(new Path(URI.create(base)), path);
    }
    return path.getFileSystem(conf).makeQualified(path);
  }
}
