package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.executor.WorkingDirectory;
import java.io.IOException;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;

/** Resolves the paths that users type, the same way in the command and in the driver. */
public final class UserPaths {
  private static final Pattern SCHEME = Pattern.compile("[A-Za-z][A-Za-z0-9+.-]*:/");

  private UserPaths() {}

  /** Returns the path as it was typed, or empty if it has no scheme. */
  public static Optional<Path> withScheme(String text) {
    return SCHEME.matcher(text).lookingAt() ? Optional.of(new Path(text)) : Optional.empty();
  }

  /** Returns the path, absolute and qualified with its file system. */
  public static Path resolve(Configuration conf, String text) throws IOException {
    if (text.isEmpty()) {
      throw new IllegalArgumentException("A path cannot be empty");
    }
    // A colon alone does not make a URI: it is common in names with a time of day.
    Path path =
        withScheme(text)
            .orElseGet(() -> new Path(null, null, text.startsWith("/") ? text : "./" + text));
    Path absolute =
        path.isAbsolute()
            ? path
            : WorkingDirectory.of(conf).map(base -> new Path(base, path)).orElse(path);
    try {
      return absolute.getFileSystem(conf).makeQualified(absolute);
    } catch (RuntimeException | UnsupportedFileSystemException | LinkageError e) {
      throw explain(conf, absolute.toString(), e);
    }
  }

  /** Records the working directory, so that relative paths mean the same in the containers. */
  public static void recordWorkingDirectory(Configuration conf) throws IOException {
    try {
      WorkingDirectory.record(conf);
    } catch (RuntimeException | UnsupportedFileSystemException | LinkageError e) {
      throw explain(conf, FileSystem.getDefaultUri(conf).toString(), e);
    }
  }

  private static IllegalArgumentException explain(
      Configuration conf, String path, Throwable failure) {
    boolean connectorMissing =
        failure instanceof UnsupportedFileSystemException
            || failure instanceof LinkageError
            || failure.getCause() instanceof ClassNotFoundException;
    Object cause = failure instanceof LinkageError ? failure : failure.getMessage();
    return new IllegalArgumentException(
        connectorMissing
            ? "Cannot load the file system of %s (%s). Add its connector's JARs to %s, with the libraries that they use."
                .formatted(path, cause, FileSystems.classPathToFix(conf))
            : "Cannot use " + path + ": " + cause,
        failure);
  }
}
