package dev.bobbin.job.internal.driver;

import static java.util.Objects.requireNonNullElse;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.GlobExpander;
import org.apache.hadoop.fs.GlobPattern;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/**
 * Lists folders and expands globs. Hadoop's own expansion fails on a folder that holds a name with
 * a colon.
 */
final class Listings {
  private Listings() {}

  /** Returns a folder's entries in order, except names that start with a dot or an underscore. */
  static List<FileStatus> visible(FileSystem fileSystem, Path folder) throws IOException {
    return list(fileSystem, folder, Listings::isVisible);
  }

  /** Returns the path if it exists, or else its nearest ancestor that does. */
  static Path nearestExisting(FileSystem fileSystem, Path path) throws IOException {
    Path existing = path;
    while (!existing.isRoot() && !fileSystem.exists(existing)) {
      existing = existing.getParent();
    }
    return existing;
  }

  /** Returns the visible entries that a qualified pattern matches. */
  static List<FileStatus> matches(FileSystem fileSystem, Path pattern) throws IOException {
    List<FileStatus> matches = new ArrayList<>();
    for (String flat : GlobExpander.expand(pattern.toUri().getPath())) {
      List<String> parts = Arrays.stream(flat.split("/")).filter(part -> !part.isEmpty()).toList();
      match(fileSystem, new Path(pattern, "/"), parts, matches);
    }
    return matches;
  }

  private static void match(
      FileSystem fileSystem, Path path, List<String> parts, List<FileStatus> matches)
      throws IOException {
    if (!fileSystem.exists(path)) {
      return;
    }
    FileStatus status = fileSystem.getFileStatus(path);
    if (parts.isEmpty()) {
      matches.add(status);
    } else if (status.isDirectory()) {
      String part = parts.get(0);
      GlobPattern glob = new GlobPattern(part);
      List<Path> next =
          glob.hasWildcard() || part.contains("\\")
              ? list(fileSystem, path, name -> isVisible(name) && glob.matches(name)).stream()
                  .map(FileStatus::getPath)
                  .toList()
              : List.of(OutputFiles.child(path, part));
      for (Path child : next) {
        match(fileSystem, child, parts.subList(1, parts.size()), matches);
      }
    }
  }

  private static List<FileStatus> list(FileSystem fileSystem, Path folder, Predicate<String> wanted)
      throws IOException {
    if (fileSystem instanceof RawLocalFileSystem local) {
      // Fail on entries that Hadoop's listing would skip silently.
      File directory = local.pathToFile(folder);
      for (String name : requireNonNullElse(directory.list(), new String[0])) {
        if (wanted.test(name) && !new File(directory, name).exists()) {
          throw new IOException(
              new File(directory, name) + " is a broken link, or its name is not UTF-8");
        }
      }
    }
    return Arrays.stream(fileSystem.listStatus(folder))
        .filter(entry -> wanted.test(entry.getPath().getName()))
        .sorted()
        .toList();
  }

  private static boolean isVisible(String name) {
    return !name.startsWith(".") && !name.startsWith("_");
  }
}
