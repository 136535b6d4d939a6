package dev.bobbin.service.internal.storage.block;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.service.internal.storage.disk.Folders;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import dev.bobbin.service.internal.storage.disk.LocalDisk;
import dev.bobbin.service.internal.storage.disk.Quota;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Maps the blocks of one application attempt to files, and accounts for the space that they take.
 *
 * <p>A block is {@code <local dir>/bobbin/<application>/<attempt>/<xx>/<name>}. The hash of its
 * name picks {@code xx} and the local directory to try first. An unhealthy or full directory is
 * skipped, so a look-up tries them all, in the same order. What a container has stored but not
 * committed lies in {@code <attempt>/<container>/}, and is deleted when the container ends. What a
 * single call is writing lies in {@code <attempt>/unfinished/}, and is deleted at a restart.
 */
public final class DiskBlockManager {
  private static final String UNFINISHED = "unfinished";
  private static final int SUBFOLDERS = 64;

  /** The attempt's folder on one disk. */
  private record Volume(LocalDisk disk, Path folder) {}

  final Quota quota;
  private final List<LocalDisk> disks;
  private final String relativePath;
  private final List<Volume> volumes;
  private final boolean optional;

  /** Manages a folder below each disk's root. Optional files may use only half of the quota. */
  public DiskBlockManager(List<LocalDisk> disks, String path, Quota quota, boolean optional) {
    this.disks = disks;
    relativePath = path;
    this.quota = quota;
    this.optional = optional;
    volumes = disks.stream().map(disk -> new Volume(disk, disk.root.resolve(path))).toList();
  }

  /** Returns the manager of a subfolder for optional files. */
  DiskBlockManager within(String subfolder) {
    return new DiskBlockManager(disks, relativePath + "/" + subfolder, quota, true);
  }

  /** Returns a block's file, if any. A disk's I/O error is thrown only if no other has the file. */
  Optional<Path> find(String name) throws IOException {
    IOException failure = null;
    for (Volume volume : candidates(name).toList()) {
      Path file = blockFile(volume, name);
      try {
        if (Folders.exists(file)) {
          return Optional.of(file);
        }
      } catch (IOException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
    return Optional.empty();
  }

  Path get(String name) throws IOException {
    return find(name).orElseThrow(() -> notFound(name));
  }

  /**
   * Returns the file of a container's temporary block. An upload that moved off a failing disk may
   * have left a stale copy there, so the longest file is the current one.
   */
  Optional<Path> findTemporary(String name, String container) throws IOException {
    Path longest = null;
    for (Volume volume : readable()) {
      Path file = volume.folder().resolve(container).resolve(name);
      if (Folders.exists(file) && (longest == null || Files.size(file) > Files.size(longest))) {
        longest = file;
      }
    }
    return Optional.ofNullable(longest);
  }

  /** Creates an empty file for a block, on the first disk that has room for this many bytes. */
  Path createUnfinished(String name, long bytes) throws IOException {
    String problem = "none is healthy";
    IOException failure = null;
    // If every disk has failed recently, use one anyway: refusing the write would be worse.
    for (Volume volume :
        candidates(name).sorted(comparing(any -> !any.disk().isHealthy())).toList()) {
      try {
        if (volume.disk().checkPresent()) {
          if (volume.disk().hasRoom(bytes)) {
            return createOn(volume);
          }
          problem = volume.disk().root + " is full";
        }
      } catch (IOException e) {
        failure = volume.disk().failed(e);
      }
    }
    if (failure != null) {
      throw new IOException("No local directory can take " + name + ": " + failure, failure);
    }
    throw LocalDisk.noRoom("No local directory can take " + name + ": " + problem);
  }

  /** Creates an empty file on the disk of another, so that a disk failure loses both or neither. */
  Path createBeside(Path file) throws IOException {
    Volume volume = volumeOf(file);
    try {
      return createOn(volume);
    } catch (IOException e) {
      throw volume.disk().failed(e);
    }
  }

  private Path createOn(Volume volume) throws IOException {
    Path folder = volume.folder().resolve(UNFINISHED);
    quota.charge(volume.disk(), Quota.FILE_BYTES, optional);
    try {
      Folders.create(folder);
      return Files.createFile(folder.resolve(new BlockId.TempLocal(UUID.randomUUID()).name()));
    } catch (IOException e) {
      quota.adjust(volume.disk(), -Quota.FILE_BYTES);
      throw e;
    }
  }

  /** Returns whether a file's disk is healthy and has room for this many more bytes. */
  boolean canGrow(Path file, long bytes) throws IOException {
    LocalDisk disk = volumeOf(file).disk();
    return disk.isHealthy() && disk.hasRoom(bytes);
  }

  GrowingFile openForWriting(Path file) throws IOException {
    return new GrowingFile(file, volumeOf(file).disk(), quota, optional);
  }

  /** Publishes a file as a block, by a rename on its own disk. */
  void publish(Path file, String name) throws IOException {
    rename(file, blockFile(volumeOf(file), name));
  }

  /** Makes a file one of a container's temporary blocks, and returns where it now is. */
  Path keepFor(String container, Path file, String name) throws IOException {
    return rename(file, volumeOf(file).folder().resolve(container).resolve(name));
  }

  private Path rename(Path file, Path target) throws IOException {
    try {
      Folders.create(requireNonNull(target.getParent()));
      return Files.move(file, target, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw volumeOf(file).disk().failed(e);
    }
  }

  /** Deletes a block's file from every disk. A disk on which that keeps failing is written off. */
  void deleteBlock(String name) {
    for (Volume volume : present()) {
      volume.disk().runOrWriteOff(() -> delete(blockFile(volume, name)));
    }
  }

  /** Deletes an unpublished file. If that fails, the file is deleted when its attempt ends. */
  void deleteTemporary(Path file) {
    try {
      delete(file);
    } catch (IOException e) {
      volumeOf(file).disk().failed(e);
    }
  }

  void deleteTemporaries(String container) throws IOException {
    for (Volume volume : readable()) {
      Path folder = volume.folder().resolve(container);
      Folders.list(folder).forEach(this::deleteTemporary);
      Files.deleteIfExists(folder);
    }
  }

  /** Returns the names of the folders directly below the attempt's. */
  Set<String> subfolders() throws IOException {
    Set<String> names = new HashSet<>();
    for (Volume volume : readable()) {
      Folders.list(volume.folder()).forEach(folder -> names.add(folder.getFileName().toString()));
    }
    return names;
  }

  private void delete(Path file) throws IOException {
    try {
      long bytes = Files.size(file);
      Files.delete(file);
      quota.adjust(volumeOf(file).disk(), -bytes - Quota.FILE_BYTES);
    } catch (NoSuchFileException gone) {
      // The file is already gone.
    }
  }

  /** Lists the published files. A failure writes no disk off: descriptors may just have run out. */
  List<String> list() {
    return list(present());
  }

  /** Lists the published files on the disks whose free space has fallen below the reserve. */
  List<String> listOnFullDisks() {
    return list(
        readable().stream().filter(volume -> !Io.call(() -> volume.disk().hasRoom(0))).toList());
  }

  private static List<String> list(List<Volume> volumes) {
    List<String> names = new ArrayList<>();
    for (Volume volume : volumes) {
      try {
        for (Path subfolder : Folders.list(volume.folder())) {
          if (subfolder.getFileName().toString().length() == 2) {
            Folders.list(subfolder).forEach(file -> names.add(file.getFileName().toString()));
          }
        }
      } catch (IOException e) {
        throw StatusException.of(e);
      }
    }
    return names;
  }

  /** Charges an earlier run's files to the quota, and deletes those that it was still writing. */
  void recover() {
    for (Volume volume : present()) {
      try {
        for (Path subfolder : Folders.list(volume.folder())) {
          for (Path file : Folders.list(subfolder)) {
            BasicFileAttributes found = Files.readAttributes(file, BasicFileAttributes.class);
            quota.adjust(
                volume.disk(), found.isRegularFile() ? found.size() + Quota.FILE_BYTES : 0);
          }
        }
        Folders.list(volume.folder().resolve(UNFINISHED)).forEach(this::deleteTemporary);
      } catch (IOException e) {
        volume.disk().failed(e);
      }
    }
  }

  /** Forces a block's file to disk, and the folders that may have been made for it. */
  void force(String name) throws IOException {
    Path path = get(name);
    for (int level = 0; level < 4; level++, path = requireNonNull(path.getParent())) {
      try (FileChannel channel = FileChannel.open(path)) {
        channel.force(true);
      }
    }
  }

  void deleteAll() {
    readable().forEach(volume -> volume.disk().deleteEnded(volume.folder()));
  }

  static StatusException notFound(String name) {
    return StatusException.notFound(name + " is not on this node");
  }

  private List<Volume> readable() {
    return volumes.stream().filter(volume -> volume.disk().isReadable()).toList();
  }

  /**
   * Returns the usable disks, after writing off any that has vanished. Otherwise a disk could miss
   * a removal and come back with the block.
   */
  private List<Volume> present() {
    return volumes.stream().filter(volume -> volume.disk().checkPresent()).toList();
  }

  private Volume volumeOf(Path file) {
    return volumes.stream()
        .filter(volume -> file.startsWith(volume.folder()))
        .findFirst()
        .orElseThrow();
  }

  private Stream<Volume> candidates(String name) {
    int count = volumes.size();
    int first = hash(name) / SUBFOLDERS % count;
    return IntStream.range(0, count)
        .mapToObj(i -> volumes.get((first + i) % count))
        .filter(volume -> volume.disk().isReadable());
  }

  private static Path blockFile(Volume volume, String name) {
    String subfolder = HexFormat.of().toHexDigits((byte) (hash(name) % SUBFOLDERS));
    return volume.folder().resolve(subfolder).resolve(name);
  }

  /** Hashes a block's name. This is part of the stored layout, and must never change. */
  private static int hash(String name) {
    byte[] bytes = name.getBytes(US_ASCII);
    return Checksums.of(bytes, 0, bytes.length) >>> 1;
  }
}
