package dev.bobbin.job.internal.driver;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/**
 * The file operations of a commit, each of which is one atomic step or throws. Local files bypass
 * Hadoop, which copies when a rename fails, and deletes a folder that it has just found empty even
 * if files have appeared in it since.
 */
class OutputFiles {
  private final FileSystem fileSystem;

  OutputFiles(FileSystem fileSystem) {
    this.fileSystem = fileSystem;
  }

  /** Returns the names in a folder, or none if it does not exist. */
  List<String> list(Path folder) throws IOException {
    try {
      if (fileSystem instanceof RawLocalFileSystem) {
        try (Stream<java.nio.file.Path> entries = Files.list(local(folder))) {
          return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
        }
      }
      return Stream.of(fileSystem.listStatus(folder))
          .map(entry -> entry.getPath().getName())
          .toList();
    } catch (FileNotFoundException | NoSuchFileException absent) {
      return List.of();
    }
  }

  /** Renames, and fails if the source or the target's folder is missing, or the target exists. */
  void rename(Path from, Path to) throws IOException {
    // A local rename would replace a file, and one on HDFS would move the source into a folder.
    if (fileSystem.exists(to)) {
      throw new IOException("Cannot rename " + from + " to " + to + ", which exists");
    } else if (fileSystem instanceof RawLocalFileSystem) {
      Files.move(local(from), local(to), StandardCopyOption.ATOMIC_MOVE);
    } else if (!fileSystem.rename(from, to)) {
      throw new IOException("Cannot rename " + from + " to " + to);
    }
  }

  void createFolder(Path folder) throws IOException {
    if (!fileSystem.mkdirs(folder)) {
      throw new IOException("Cannot create " + folder);
    }
  }

  /** Creates an empty file, and the folders above it. */
  void createFile(Path file) throws IOException {
    fileSystem.create(file).close();
  }

  /** Deletes a folder with all that it holds, if it exists. This one is not atomic. */
  void deleteAll(Path folder) throws IOException {
    if (!fileSystem.delete(folder, true) && fileSystem.exists(folder)) {
      throw new IOException("Cannot delete " + folder);
    }
  }

  void deleteIfEmpty(Path folder) throws IOException {
    try {
      if (fileSystem instanceof RawLocalFileSystem) {
        if (Files.isDirectory(local(folder), LinkOption.NOFOLLOW_LINKS)) {
          Files.deleteIfExists(local(folder));
        }
      } else if (fileSystem.getFileStatus(folder).isDirectory()) {
        fileSystem.delete(folder, false);
      }
    } catch (FileNotFoundException absent) {
      // Another process has deleted it.
    } catch (IOException e) {
      if (list(folder).isEmpty()) {
        throw e;
      }
    }
  }

  /** Sleeps before a retry, to give the file system time to recover. */
  void pause(Duration time) {
    LockSupport.parkNanos(time.toNanos());
  }

  /** Returns a folder's entry. Unlike Hadoop's constructor, this accepts a name with a colon. */
  static Path child(Path folder, String name) {
    return new Path(folder, new Path(null, null, "./" + name));
  }

  private static java.nio.file.Path local(Path path) {
    return java.nio.file.Path.of(path.toUri().getPath());
  }
}
