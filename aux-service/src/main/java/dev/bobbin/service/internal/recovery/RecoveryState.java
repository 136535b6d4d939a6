package dev.bobbin.service.internal.recovery;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.disk.IoRetries;
import dev.bobbin.service.internal.disk.WriteOffs;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files in the service's recovery folder. Each appears by rename.
 *
 * <p>Trouble here never stops the service. An I/O error gets {@link IoRetries}. A record that is
 * damaged, or could not be written, costs at the next restart the blocks that it stood for.
 */
public final class RecoveryState implements WriteOffs {
  private static final Logger LOG = LoggerFactory.getLogger(RecoveryState.class);
  private static final String NODE_FILE = "node";
  private static final String UNFINISHED = ".new";
  private static final int MAX_RECORD_BYTES = 128 << 10;

  private final @Nullable Path folder;
  private final IoRetries writes = new IoRetries();
  private final Set<String> unreadRecords = ConcurrentHashMap.newKeySet();
  private final Set<String> unlistedPrefixes = ConcurrentHashMap.newKeySet();

  /** Without a folder, recovery is off and nothing is kept. */
  public RecoveryState(@Nullable Path folder) {
    this.folder = folder;
  }

  /** Returns nothing at the first start, or if the record is damaged or stays unreadable. */
  public Optional<NodeRecord> loadNode() {
    return Optional.ofNullable(folder)
        .flatMap(present -> read(present.resolve(NODE_FILE), NodeRecord::decode, new IoRetries()));
  }

  public Map<String, ApplicationRecord> loadApplications() {
    return loadAll("application_", ApplicationRecord::decode);
  }

  /** Returns, by name, the records whose names start so. It deletes those that are damaged. */
  public <T> Map<String, T> loadAll(String prefix, BiFunction<ByteBuffer, Path, T> decoder) {
    Map<String, T> records = new HashMap<>();
    IoRetries retries = new IoRetries();
    for (Path file : list(prefix, retries)) {
      String name = file.getFileName().toString();
      Optional<T> found =
          name.endsWith(UNFINISHED) ? Optional.empty() : read(file, decoder, retries);
      if (found.isPresent()) {
        records.put(name, found.get());
      } else if (!isUnread(name)) {
        forget(name);
      }
    }
    return records;
  }

  /**
   * Returns whether an I/O error may have kept a record from being loaded. What such a record
   * stands for must be left alone.
   */
  public boolean isUnread(String name) {
    return unreadRecords.contains(name) || unlistedPrefixes.stream().anyMatch(name::startsWith);
  }

  private List<Path> list(String prefix, IoRetries retries) {
    Path present = folder;
    if (present == null) {
      return List.of();
    }
    try {
      return retries.call(
          () -> {
            try (Stream<Path> files = Files.list(present)) {
              return files
                  .filter(file -> file.getFileName().toString().startsWith(prefix))
                  .toList();
            } catch (UncheckedIOException e) {
              throw requireNonNull(e.getCause());
            }
          });
    } catch (IOException e) {
      LOG.warn("Cannot read the registrations in {}: {}", present, e.toString());
      if (!FailureKind.of(e).provesLoss()) {
        unlistedPrefixes.add(prefix);
      }
      return List.of();
    }
  }

  public void save(NodeRecord node) {
    write(NODE_FILE, node.encode());
  }

  public void save(String application, ApplicationRecord record) {
    write(application, record.encode());
  }

  @Override
  public boolean isWrittenOff(Path localDir) {
    if (folder == null) {
      return false;
    }
    Path mark = folder.resolve(writeOffOf(localDir));
    try {
      new IoRetries().call(() -> Files.size(mark));
      return true;
    } catch (IOException e) {
      // In doubt the disk counts as written off: a removed block must never come back.
      return !FailureKind.of(e).provesLoss();
    }
  }

  @Override
  public void setWrittenOff(Path localDir, boolean writtenOff) {
    if (writtenOff) {
      write(writeOffOf(localDir), ByteBuffer.allocate(0));
    } else {
      forget(writeOffOf(localDir));
    }
  }

  private static String writeOffOf(Path localDir) {
    return "written-off_" + UUID.nameUUIDFromBytes(localDir.toString().getBytes(UTF_8));
  }

  public void forget(String name) {
    try {
      if (folder != null) {
        Files.deleteIfExists(folder.resolve(name));
      }
    } catch (IOException e) {
      LOG.warn("Cannot delete the record of {}: {}", name, e.toString());
    }
  }

  private <T> Optional<T> read(
      Path file, BiFunction<ByteBuffer, Path, T> decoder, IoRetries retries) {
    try {
      return Optional.of(decoder.apply(retries.call(() -> contentsOf(file)), file));
    } catch (NoSuchFileException firstStart) {
      return Optional.empty();
    } catch (IOException | StatusException e) {
      LOG.warn("Starting without {}: {}", file, e.getMessage());
      if (FailureKind.of(e) == FailureKind.UNREADABLE) {
        unreadRecords.add(file.getFileName().toString());
      }
      return Optional.empty();
    }
  }

  private static ByteBuffer contentsOf(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return ByteBuffer.wrap(in.readNBytes(MAX_RECORD_BYTES));
    }
  }

  /**
   * Writes a record that survives the death of this process, but perhaps not a power loss. It does
   * not wait for the disk's other writes, as forcing it would.
   */
  public void writeUnforced(String name, ByteBuffer record) {
    write(name, record, false);
  }

  private void write(String name, ByteBuffer record) {
    write(name, record, true);
  }

  private void write(String name, ByteBuffer record, boolean force) {
    Path present = folder;
    if (present == null) {
      return;
    }
    try {
      writes.run(() -> replace(present, name, record.duplicate(), force));
    } catch (IOException e) {
      LOG.warn(
          "Cannot write {}, so a restart would lose blocks: {}",
          present.resolve(name),
          e.toString());
    }
  }

  private static void replace(Path folder, String name, ByteBuffer record, boolean force)
      throws IOException {
    Path unfinished = folder.resolve(name + UNFINISHED);
    try (FileChannel file =
        FileChannel.open(
            unfinished,
            Set.of(
                StandardOpenOption.CREATE,
                StandardOpenOption.TRUNCATE_EXISTING,
                StandardOpenOption.WRITE),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))) {
      while (record.hasRemaining()) {
        file.write(record);
      }
      if (force) {
        file.force(true);
      }
    }
    Files.move(unfinished, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    if (force) {
      try (FileChannel entries = FileChannel.open(folder)) {
        entries.force(true);
      }
    }
  }
}
