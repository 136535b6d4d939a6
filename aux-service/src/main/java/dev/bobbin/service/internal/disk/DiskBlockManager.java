package dev.bobbin.service.internal.disk;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.format.Checksums;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Maps the blocks of one application attempt to files.
 *
 * <p>A block is {@code <local dir>/bobbin/<application>/<attempt>/<xx>/<name>}. Its name's hash
 * picks {@code xx} and the local directory to try first; a directory that cannot be written is
 * passed over, so a look-up tries them all, in the same order. Files that are not blocks yet lie in
 * {@code <attempt>/<container>/}, which goes when the container does.
 */
final class DiskBlockManager {
  private static final int SUBFOLDERS = 64;

  private final List<Path> attemptFolders;

  DiskBlockManager(List<Path> roots, String application, int attempt) {
    this(
        roots.stream()
            .map(root -> root.resolve(application).resolve(Integer.toString(attempt)))
            .toList());
  }

  private DiskBlockManager(List<Path> attemptFolders) {
    this.attemptFolders = attemptFolders;
  }

  DiskBlockManager within(String folder) {
    return new DiskBlockManager(
        attemptFolders.stream().map(outer -> outer.resolve(folder)).toList());
  }

  /** Returns the file of a block, if there is one. */
  Optional<Path> find(BlockId block) {
    return candidates(block)
        .map(folder -> blockFile(folder, block))
        .filter(Files::exists)
        .findFirst();
  }

  Optional<Path> findTemporary(BlockId block, String container) {
    return candidates(block)
        .map(folder -> folder.resolve(container).resolve(block.name()))
        .filter(Files::exists)
        .findFirst();
  }

  /** Creates an empty temporary file for {@code block}, in the first directory that takes it. */
  Path createTemporary(BlockId block, String container) throws IOException {
    IOException failure = null;
    for (Path folder : candidates(block).toList()) {
      try {
        Folders.create(folder.resolve(container));
        return Files.createFile(
            folder.resolve(container).resolve(new BlockId.TempLocal(UUID.randomUUID()).name()));
      } catch (IOException e) {
        failure = e;
      }
    }
    throw new IOException("No local directory can take " + block.name() + ": " + failure, failure);
  }

  /** Returns where a temporary file goes to become this block: on its own disk, so by rename. */
  Path destination(Path temporary, BlockId block) throws IOException {
    Path file = blockFile(requireNonNull(requireNonNull(temporary.getParent()).getParent()), block);
    Folders.create(requireNonNull(file.getParent()));
    return file;
  }

  List<BlockId> list(Predicate<BlockId> wanted) throws IOException {
    List<BlockId> blocks = new ArrayList<>();
    for (Path attemptFolder : attemptFolders) {
      for (Path subfolder : Folders.list(attemptFolder)) {
        if (subfolder.getFileName().toString().length() == 2) {
          Folders.list(subfolder).stream()
              .map(file -> BlockId.parse(file.getFileName().toString()))
              .filter(wanted)
              .forEach(blocks::add);
        }
      }
    }
    return blocks;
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

  void deleteTemporaries(String container) throws IOException {
    for (Path attemptFolder : attemptFolders) {
      Folders.deleteTree(attemptFolder.resolve(container));
    }
  }

  /** Deletes the attempt's folders, going on past a disk that fails. */
  void deleteAll() throws IOException {
    IOException failure = null;
    for (Path attemptFolder : attemptFolders) {
      try {
        Path parent = requireNonNull(attemptFolder.getParent());
        if (Files.exists(parent)) {
          Folders.deleteTree(attemptFolder);
          Files.deleteIfExists(parent);
        }
      } catch (DirectoryNotEmptyException anotherStoreIsThere) {
        // That store will remove the folder.
      } catch (IOException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private Stream<Path> candidates(BlockId block) {
    int count = attemptFolders.size();
    int first = hash(block) / SUBFOLDERS % count;
    return IntStream.range(0, count).mapToObj(i -> attemptFolders.get((first + i) % count));
  }

  private static Path blockFile(Path attemptFolder, BlockId block) {
    return attemptFolder
        .resolve(HexFormat.of().toHexDigits((byte) (hash(block) % SUBFOLDERS)))
        .resolve(block.name());
  }

  /** Part of the stored layout: it must never change. */
  private static int hash(BlockId block) {
    byte[] name = block.name().getBytes(US_ASCII);
    return Checksums.of(name, 0, name.length) >>> 1;
  }
}
