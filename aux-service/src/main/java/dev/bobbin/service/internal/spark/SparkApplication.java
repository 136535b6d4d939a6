package dev.bobbin.service.internal.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.disk.ForeignFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * One of Spark's applications on this node, with every executor that it has had here: their files
 * outlive them.
 */
final class SparkApplication {
  /** Ten thousand executors with a dozen disks each. */
  private static final long MAX_EXECUTOR_BYTES = 16 << 20;

  final boolean recoverable;
  final ForeignFiles files;
  private final Map<String, SparkExecutor> executors = new ConcurrentHashMap<>();
  private final Map<Path, Path> sharedHomes = new ConcurrentHashMap<>();
  private volatile SparkRecords.Application record;
  private long executorBytes;

  SparkApplication(SparkRecords.Application record, boolean recoverable, ForeignFiles files) {
    this.record = record;
    this.recoverable = recoverable;
    this.files = files;
  }

  String id() {
    return record.id();
  }

  /** Takes the secret of a later attempt, and returns whether anything has changed. */
  synchronized boolean update(SparkRecords.Application newer) {
    boolean changes =
        (newer.attempt() == 0 || newer.attempt() >= record.attempt()) && !newer.equals(record);
    if (changes) {
      record = newer;
    }
    return changes;
  }

  byte[] secret() {
    String secret = record.secret();
    if (secret.isEmpty()) {
      throw new StatusException(
          Status.UNAUTHENTICATED, id() + " has no secret. Set spark.authenticate=true for it.");
    }
    return secret.getBytes(UTF_8);
  }

  /** Finds an executor's folders in this application's. It may wait for a disk. */
  SparkExecutor locate(SparkRecords.Registration registration, List<Path> localDirs) {
    Path below = Path.of("usercache", record.user(), "appcache", id());
    // Spark resolves the links in a path, and an operator may have some in a local directory's.
    List<Path> homes =
        localDirs.stream()
            .flatMap(dir -> Stream.of(dir, resolved(dir)))
            .map(dir -> dir.resolve(below))
            .toList();
    return new SparkExecutor(
        id(),
        registration.executor(),
        registration.dirs().stream().map(dir -> folderIn(homes, dir)).toList(),
        registration.subDirs(),
        files);
  }

  private static Path resolved(Path localDir) {
    try {
      return localDir.toRealPath();
    } catch (IOException failedDisk) {
      return localDir;
    }
  }

  private SparkExecutor.Folder folderIn(List<Path> homes, String dir) {
    Path path = homes.get(0).getFileSystem().getPath(dir).normalize();
    return homes.stream()
        .filter(home -> path.startsWith(home) && !path.equals(home))
        .findFirst()
        .map(
            home ->
                new SparkExecutor.Folder(
                    sharedHomes.computeIfAbsent(home, first -> first),
                    home.relativize(path).toString()))
        .orElse(new SparkExecutor.Folder(null, dir));
  }

  synchronized void add(SparkExecutor executor) {
    SparkExecutor replaced = executors.get(executor.id());
    long bytes =
        executorBytes + executor.footprint() - (replaced == null ? 0 : replaced.footprint());
    if (bytes > MAX_EXECUTOR_BYTES) {
      throw StatusException.invalid(
          id()
              + " has had "
              + executors.size()
              + " executors on this node, which is all that it may");
    }
    executorBytes = bytes;
    executors.put(executor.id(), executor);
  }

  synchronized long footprint() {
    return executorBytes;
  }

  SparkExecutor executor(String id) {
    SparkExecutor known = executors.get(id);
    if (known == null) {
      // Operators search their logs for these words.
      throw StatusException.invalid(
          "Executor is not registered (appId=" + id() + ", execId=" + id + ")");
    }
    return known;
  }

  /** Returns the names of its files in the recovery state. */
  Stream<String> recordNames() {
    return Stream.concat(
        executors.keySet().stream()
            .map(executor -> SparkRecords.Registration.fileName(id(), executor)),
        Stream.of(record.fileName()));
  }
}
