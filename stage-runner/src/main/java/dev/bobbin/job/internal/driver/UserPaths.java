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

/** Reads the paths that users type, the same way at the terminal and in the driver. */
public final class UserPaths {
  private static final Pattern SCHEME = Pattern.compile("[A-Za-z][A-Za-z0-9+.-]*:/");

  private UserPaths() {}

  /** Returns the path as it was typed, if that names its file system. */
  public static Optional<Path> withScheme(String text) {
    return SCHEME.matcher(text).lookingAt() ? Optional.of(new Path(text)) : Optional.empty();
  }

  /** Returns a path with its file system's scheme. */
  public static Path resolve(Configuration conf, String text) throws IOException {
    if (text.isEmpty()) {
      throw new IllegalArgumentException("A path cannot be empty");
    }
    // A colon alone does not make a URI: it is common in names with a time of day.
    Path path =
        withScheme(text)
            .orElseGet(() -> new Path(null, null, text.startsWith("/") ? text : "./" + text));
    Path absolute =
        WorkingDirectory.of(conf)
            .filter(base -> !path.isAbsolute())
            .map(base -> new Path(base, path))
            .orElse(path);
    try {
      return absolute.getFileSystem(conf).makeQualified(absolute);
    } catch (RuntimeException | UnsupportedFileSystemException | LinkageError e) {
      throw explained(conf, absolute.toString(), e);
    }
  }

  /** Makes relative paths start where they do in this process, also for the job's containers. */
  public static void fixBase(Configuration conf) throws IOException {
    try {
      WorkingDirectory.record(conf);
    } catch (RuntimeException | UnsupportedFileSystemException | LinkageError e) {
      throw explained(conf, FileSystem.getDefaultUri(conf).toString(), e);
    }
  }

  private static IllegalArgumentException explained(
      Configuration conf, String path, Throwable failure) {
    boolean lacksCode =
        failure instanceof UnsupportedFileSystemException
            || failure instanceof LinkageError
            || failure.getCause() instanceof ClassNotFoundException;
    return new IllegalArgumentException(
        lacksCode
            ? "Cannot load the file system of %s (%s). Add its connector's JARs to %s, with the libraries that they use."
                .formatted(
                    path,
                    failure instanceof LinkageError ? failure : failure.getMessage(),
                    FileSystems.classPathToMend(conf))
            : "Cannot use " + path + ": " + failure.getMessage(),
        failure);
  }
}
