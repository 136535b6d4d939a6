package dev.bobbin.cli.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.fs.FileUtil;
import org.slf4j.LoggerFactory;

/**
 * The embedded cluster's temporary folder. If its path has a space or another special character, it
 * is reached through a link in {@code /tmp}: YARN puts the path into shell scripts unquoted, and
 * could not find or stop its containers.
 */
final class WorkFolder implements AutoCloseable {
  private final Path folder = Files.createTempDirectory("bobbin-").toAbsolutePath();
  private final Path path;

  WorkFolder() throws IOException {
    path =
        folder.toString().matches("[\\w/.-]+")
            ? folder
            : Files.createSymbolicLink(Path.of("/tmp").resolve(folder.getFileName()), folder);
  }

  Path path() {
    return path;
  }

  @Override
  public void close() throws IOException {
    if (!FileUtil.fullyDelete(folder.toFile(), true)) {
      LoggerFactory.getLogger(WorkFolder.class).warn("Cannot delete {}", folder);
    }
    if (!path.equals(folder)) {
      Files.delete(path);
    }
  }
}
