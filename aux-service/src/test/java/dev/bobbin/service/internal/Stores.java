package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.service.internal.runtime.RecoveryState;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.block.BlockPut;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.disk.DiskLimits;
import dev.bobbin.service.internal.storage.disk.DiskLocks;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/** For tests that use a store without a server. */
public final class Stores {
  public static final String CONTAINER = "container";

  private Stores() {}

  /** It keeps what attempt 1 of "application" has in the folder. */
  public static NodeStorage storage(Path localDir, long indexCacheBytes) throws IOException {
    List<Path> localDirs = List.of(Files.createDirectories(localDir));
    // Without a prober, only the start needs the locks.
    try (DiskLocks locks = new DiskLocks(localDirs)) {
      NodeStorage storage =
          new NodeStorage(
              localDirs,
              locks,
              new DiskLimits(1, 8, Duration.ofMinutes(2), indexCacheBytes, 1 << 30, 0, 100, 0, 0),
              new RecoveryState(null, System::nanoTime),
              Runnable::run,
              System::nanoTime);
      storage.sweep(Map.of("application", Set.of("1")), application -> false);
      return storage;
    }
  }

  /** Returns all files but the locks on local directories, which stay for ever. */
  public static List<Path> storedUnder(Path folder) {
    return withoutLocks(filesUnder(folder));
  }

  public static List<String> namesStoredUnder(Path folder) {
    return storedUnder(folder).stream().map(file -> file.getFileName().toString()).toList();
  }

  static List<Path> withoutLocks(List<Path> files) {
    return files.stream().filter(file -> !file.toString().endsWith(".lock")).toList();
  }

  public static BlockId spill(DiskStore store, List<byte[]> partitions) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    partitions.forEach(bytes::writeBytes);
    int length = bytes.size();
    SegmentTable.write(
        partitions.stream().mapToLong(partition -> partition.length).toArray(), bytes);
    BlockId spill = new BlockId.TempShuffle(UUID.randomUUID());
    try (BlockPut put = store.putBytes(spill, CONTAINER)) {
      put.write(ByteBuffer.wrap(bytes.toByteArray()));
      put.commit(length);
    }
    return spill;
  }
}
