package dev.bobbin.service.internal.storage.disk;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Folder operations that treat a missing path as a normal result. Unlike {@link Files#exists}, they
 * never mistake an I/O error for a missing path.
 */
public final class Folders {
  private static final FileAttribute<Set<PosixFilePermission>> OWNER_ONLY =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

  private Folders() {}

  public static void create(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      Files.createDirectories(folder, OWNER_ONLY);
    }
  }

  public static boolean exists(Path path) throws IOException {
    return attributesOf(path) != null;
  }

  static boolean isFolder(Path path, LinkOption... options) throws IOException {
    BasicFileAttributes found = attributesOf(path, options);
    return found != null && found.isDirectory();
  }

  private static @Nullable BasicFileAttributes attributesOf(Path path, LinkOption... options)
      throws IOException {
    try {
      return Files.readAttributes(path, BasicFileAttributes.class, options);
    } catch (NoSuchFileException absent) {
      return null;
    } catch (IOException e) {
      // Java has no exception of its own for a path that leads through a file.
      Path parent = path.getParent();
      if (parent != null && !isFolder(parent)) {
        return null;
      }
      throw e;
    }
  }

  public static List<Path> list(Path folder) throws IOException {
    if (!isFolder(folder, LinkOption.NOFOLLOW_LINKS)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    } catch (NoSuchFileException deletedMeanwhile) {
      return List.of();
    } catch (UncheckedIOException e) {
      throw requireNonNull(e.getCause());
    }
  }

  /** Resolves the links in a local directory's path, unless its disk has failed. */
  public static Path realPath(Path localDir) {
    try {
      return localDir.toRealPath();
    } catch (IOException failedDisk) {
      return localDir;
    }
  }

  static void deleteTree(Path path) throws IOException {
    for (Path entry : list(path)) {
      deleteTree(entry);
    }
    Files.deleteIfExists(path);
  }
}
