package dev.bobbin.service.internal.recovery;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.disk.WriteOffs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files in the service's recovery folder. Each appears by rename.
 *
 * <p>Trouble here never stops the service. A record that cannot be read or written costs, at the
 * next restart, the blocks that it stood for.
 */
public final class RecoveryState implements WriteOffs {
  private static final Logger LOG = LoggerFactory.getLogger(RecoveryState.class);
  private static final String NODE_FILE = "node";
  private static final String UNFINISHED = ".new";
  private static final int MAX_RECORD_BYTES = 128 << 10;

  private final @Nullable Path folder;

  /** Without a folder, recovery is off and nothing is kept. */
  public RecoveryState(@Nullable Path folder) {
    this.folder = folder;
  }

  /** Returns nothing at the first start, or if the record is damaged. */
  public Optional<NodeRecord> loadNode() {
    return Optional.ofNullable(folder)
        .flatMap(present -> read(present.resolve(NODE_FILE), NodeRecord::decode));
  }

  public Map<String, ApplicationRecord> loadApplications() {
    return loadAll("application_", ApplicationRecord::decode);
  }

  /** Returns, by name, the records whose names start so. It deletes those that it cannot read. */
  public <T> Map<String, T> loadAll(String prefix, BiFunction<ByteBuffer, Path, T> decoder) {
    Map<String, T> records = new HashMap<>();
    if (folder != null) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, prefix + "*")) {
        for (Path file : files) {
          String name = file.getFileName().toString();
          Optional<T> found = name.endsWith(UNFINISHED) ? Optional.empty() : read(file, decoder);
          found.ifPresentOrElse(record -> records.put(name, record), () -> forget(name));
        }
      } catch (IOException e) {
        LOG.warn("Cannot read the registrations in {}: {}", folder, e.toString());
      }
    }
    return records;
  }

  public void save(NodeRecord node) {
    write(NODE_FILE, node.encode());
  }

  public void save(String application, ApplicationRecord record) {
    write(application, record.encode());
  }

  @Override
  public boolean isWrittenOff(Path localDir) {
    return folder != null && Files.exists(folder.resolve(writeOffOf(localDir)));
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

  private static <T> Optional<T> read(Path file, BiFunction<ByteBuffer, Path, T> decoder) {
    try (InputStream in = Files.newInputStream(file)) {
      return Optional.of(decoder.apply(ByteBuffer.wrap(in.readNBytes(MAX_RECORD_BYTES)), file));
    } catch (NoSuchFileException firstStart) {
      return Optional.empty();
    } catch (IOException | StatusException e) {
      LOG.warn("Starting without {}: {}", file, e.getMessage());
      return Optional.empty();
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
    if (folder == null) {
      return;
    }
    Path unfinished = folder.resolve(name + UNFINISHED);
    try {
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
    } catch (IOException e) {
      LOG.warn(
          "Cannot write {}, so a restart would lose blocks: {}",
          folder.resolve(name),
          e.toString());
    }
  }
}
