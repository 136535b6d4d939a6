package dev.bobbin.job.internal.executor;

import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.AbstractFileSystem;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFs;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.local.LocalFs;

/**
 * Makes relative paths in containers start from the command's working directory. On HDFS that is
 * the user's home everywhere, but a container's local one is a folder that YARN deletes.
 */
public final class WorkingDirectory {
  /** The key under which the command records the directory. It is not a setting. */
  private static final String KEY = "bobbin-internal.working-directory";

  private static final String LOCAL_FILE_SYSTEM_KEY = "fs.file.impl";
  private static final String LOCAL_CONTEXT_KEY = "fs.AbstractFileSystem.file.impl";

  private WorkingDirectory() {}

  /** Records this process's working directory in a configuration. */
  public static void record(Configuration conf) throws IOException {
    // Encoded, because a configuration expands ${...} in its values.
    conf.set(KEY, FileSystem.get(conf).getWorkingDirectory().toUri().toString());
  }

  public static Optional<Path> of(Configuration conf) {
    return Optional.ofNullable(conf.getRaw(KEY)).map(uri -> new Path(URI.create(uri)));
  }

  /** Makes this container's local file system start from the recorded folder, if that is local. */
  static void enter(Configuration conf) throws IOException {
    if (of(conf).filter(folder -> "file".equals(folder.toUri().getScheme())).isPresent()) {
      conf.setClass(LOCAL_FILE_SYSTEM_KEY, LocalFiles.class, FileSystem.class);
      conf.setClass(LOCAL_CONTEXT_KEY, LocalContext.class, AbstractFileSystem.class);
      // Hadoop keeps the first instance for all callers, whatever their configuration.
      FileSystem.getLocal(conf);
    }
  }

  /** A local file system that starts in the recorded folder, even if it replaces a closed one. */
  static final class LocalFiles extends LocalFileSystem {
    @Override
    public void initialize(URI name, Configuration conf) throws IOException {
      super.initialize(name, conf);
      of(conf).ifPresent(this::setWorkingDirectory);
    }
  }

  /** The same, for {@code FileContext}. */
  static final class LocalContext extends FilterFs {
    private final Path start;

    LocalContext(URI name, Configuration conf) throws IOException, URISyntaxException {
      super(stock(name, conf));
      start = of(conf).orElseGet(super::getInitialWorkingDirectory);
    }

    private static AbstractFileSystem stock(URI name, Configuration conf) throws IOException {
      Configuration plain = new Configuration(conf);
      plain.setClass(LOCAL_CONTEXT_KEY, LocalFs.class, AbstractFileSystem.class);
      return createFileSystem(name, plain);
    }

    @Override
    public Path getInitialWorkingDirectory() {
      return start;
    }
  }
}
