package dev.bobbin.service.internal.disk;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Maps the blocks of one application attempt to files, and keeps the books of the space that they
 * take.
 *
 * <p>A block is {@code <local dir>/bobbin/<application>/<attempt>/<xx>/<name>}. Its name's hash
 * picks {@code xx} and the local directory to try first; one that is unwell or full is passed over,
 * so a look-up tries them all, in the same order. What a container has stored but not committed
 * lies in {@code <attempt>/<container>/}, which goes when the container does. What a single call is
 * writing lies in {@code <attempt>/unfinished/}, which goes at a restart.
 */
final class DiskBlockManager {
  static final String UNFINISHED = "unfinished";

  private static final int SUBFOLDERS = 64;

  /** The attempt's folder on one disk. */
  private record Volume(LocalDisk disk, Path folder) {}

  private final List<Volume> volumes;
  private final Quota quota;
  private final boolean optional;

  DiskBlockManager(List<LocalDisk> disks, String application, int attempt, Quota quota) {
    this(
        disks.stream()
            .map(
                disk ->
                    new Volume(
                        disk, disk.root.resolve(application).resolve(Integer.toString(attempt))))
            .toList(),
        quota,
        false);
  }

  private DiskBlockManager(List<Volume> volumes, Quota quota, boolean optional) {
    this.volumes = volumes;
    this.quota = quota;
    this.optional = optional;
  }

  /** Returns the manager of a subfolder, for copies that the application can do without. */
  DiskBlockManager within(String folder) {
    return new DiskBlockManager(
        volumes.stream()
            .map(outer -> new Volume(outer.disk(), outer.folder().resolve(folder)))
            .toList(),
        quota,
        true);
  }

  long usedBytes() {
    return quota.used();
  }

  /** Returns the file of a block, if there is one. It throws only if no other disk has the file. */
  Optional<Path> find(BlockId block) throws IOException {
    IOException failure = null;
    for (Volume volume : candidates(block).toList()) {
      Path file = blockFile(volume, block);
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

  /**
   * Where a failing disk has kept an earlier copy of the file, the longest is the one that went on.
   */
  Optional<Path> findTemporary(BlockId block, String container) throws IOException {
    Path longest = null;
    for (Volume volume : readable()) {
      Path file = volume.folder().resolve(container).resolve(block.name());
      if (Folders.exists(file) && (longest == null || Files.size(file) > Files.size(longest))) {
        longest = file;
      }
    }
    return Optional.ofNullable(longest);
  }

  /** Creates an empty file for {@code block}, on the first disk that has room for this much. */
  Path createUnfinished(BlockId block, long bytes) throws IOException {
    String problem = "none is well";
    IOException failure = null;
    // One that has failed lately is still better than none.
    for (Volume volume :
        candidates(block).sorted(comparing(any -> !any.disk().isWell())).toList()) {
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
      throw new IOException(
          "No local directory can take " + block.name() + ": " + failure, failure);
    }
    throw noRoom("No local directory can take " + block.name() + ": " + problem);
  }

  /**
   * Creates an empty file on the disk of another, so that the two are lost together or not at all.
   */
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

  /** Returns whether the disk of a file is well, and has room for this much more. */
  boolean canGrow(Path file, long bytes) throws IOException {
    LocalDisk disk = volumeOf(file).disk();
    return disk.isWell() && disk.hasRoom(bytes);
  }

  GrowingFile openForWriting(Path file) throws IOException {
    return new GrowingFile(file, volumeOf(file).disk(), quota, optional);
  }

  /** Makes a file this block, by a rename on its own disk. */
  void publish(Path file, BlockId block) throws IOException {
    rename(file, blockFile(volumeOf(file), block));
  }

  /** Makes a file one of a container's temporary blocks, and returns where it now is. */
  Path keepFor(String container, Path file, BlockId block) throws IOException {
    return rename(file, volumeOf(file).folder().resolve(container).resolve(block.name()));
  }

  private Path rename(Path file, Path target) throws IOException {
    try {
      Folders.create(requireNonNull(target.getParent()));
      return Files.move(file, target, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw volumeOf(file).disk().failed(e);
    }
  }

  /** Deletes a block's file. If the disk keeps refusing, it is written off. */
  void deleteBlock(BlockId block) {
    for (Volume volume : present()) {
      try {
        new IoRetries().run(() -> delete(blockFile(volume, block)));
      } catch (IOException e) {
        volume.disk().writeOff(e);
      }
    }
  }

  /** Deletes a file that nobody will look for. If that fails, it goes with its attempt. */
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

  private void delete(Path file) throws IOException {
    try {
      long bytes = Files.size(file);
      Files.delete(file);
      quota.adjust(volumeOf(file).disk(), -bytes - Quota.FILE_BYTES);
    } catch (NoSuchFileException gone) {
      // That is what was wanted.
    }
  }

  /** A failure does not write the disk off: it may be no more than a moment without descriptors. */
  List<BlockId> list(Predicate<BlockId> wanted) {
    List<BlockId> blocks = new ArrayList<>();
    for (Volume volume : present()) {
      try {
        for (Path subfolder : Folders.list(volume.folder())) {
          if (subfolder.getFileName().toString().length() == 2) {
            Folders.list(subfolder).stream()
                .flatMap(DiskBlockManager::blockOf)
                .filter(wanted)
                .forEach(blocks::add);
          }
        }
      } catch (IOException e) {
        throw StatusException.of(e);
      }
    }
    return blocks;
  }

  private static Stream<BlockId> blockOf(Path file) {
    try {
      return Stream.of(BlockId.parse(file.getFileName().toString()));
    } catch (IllegalArgumentException notBobbins) {
      return Stream.empty();
    }
  }

  /**
   * Enters what an earlier run of the service left in the books, and deletes what it was writing.
   */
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
  void force(BlockId block) throws IOException {
    Path path = find(block).orElseThrow(() -> DiskStore.notFound(block));
    for (int level = 0; level < 4; level++, path = requireNonNull(path.getParent())) {
      try (FileChannel channel = FileChannel.open(path)) {
        channel.force(true);
      }
    }
  }

  void deleteAll() {
    readable().forEach(volume -> volume.disk().deleteEnded(volume.folder()));
  }

  static StatusException noRoom(String problem) {
    return new StatusException(
        Status.NO_ROOM,
        problem
            + ". A disk counts as full at "
            + Settings.SERVICE_RESERVE.key()
            + " below the level at which YARN would take it offline.");
  }

  private List<Volume> readable() {
    return volumes.stream().filter(volume -> volume.disk().isReadable()).toList();
  }

  /** For removals, which a disk must not miss unnoticed. */
  private List<Volume> present() {
    return volumes.stream().filter(volume -> volume.disk().checkPresent()).toList();
  }

  private Volume volumeOf(Path file) {
    return volumes.stream()
        .filter(volume -> file.startsWith(volume.folder()))
        .findFirst()
        .orElseThrow();
  }

  private Stream<Volume> candidates(BlockId block) {
    int count = volumes.size();
    int first = hash(block) / SUBFOLDERS % count;
    return IntStream.range(0, count)
        .mapToObj(i -> volumes.get((first + i) % count))
        .filter(volume -> volume.disk().isReadable());
  }

  private static Path blockFile(Volume volume, BlockId block) {
    return volume
        .folder()
        .resolve(HexFormat.of().toHexDigits((byte) (hash(block) % SUBFOLDERS)))
        .resolve(block.name());
  }

  /** Part of the stored layout: it must never change. */
  private static int hash(BlockId block) {
    byte[] name = block.name().getBytes(US_ASCII);
    return Checksums.of(name, 0, name.length) >>> 1;
  }
}
