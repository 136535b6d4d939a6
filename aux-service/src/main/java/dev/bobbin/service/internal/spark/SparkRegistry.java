package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.recovery.RecoveryState;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spark's applications on this node.
 *
 * <p>An application's record is written and deleted in the background. An executor's is written by
 * {@link #register(SparkRecords.Registration)} itself, the only method that waits for a disk. No
 * record is forced, since executors give up sooner than a busy disk may take for that.
 *
 * <p>Each change of a file holds {@code recording}, which comes before this object's lock.
 */
final class SparkRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(SparkRegistry.class);

  /** For all applications together. */
  private static final long MAX_EXECUTOR_BYTES = 64 << 20;

  private final List<Path> localDirs;
  private final NodeStorage storage;
  private final RecoveryState recovery;
  private final Executor recorder;
  private final Map<String, SparkApplication> applications = new ConcurrentHashMap<>();
  private final Object recording = new Object();

  /** The applications whose latest record has yet to be written. Guarded by this. */
  private final Map<String, SparkRecords.Application> unrecorded = new HashMap<>();

  SparkRegistry(
      List<Path> localDirs, NodeStorage storage, RecoveryState recovery, Executor recorder) {
    this.localDirs = localDirs;
    this.storage = storage;
    this.recovery = recovery;
    this.recorder = recorder;
    recovery
        .loadAll(SparkRecords.Application.PREFIX, SparkRecords.Application::decode)
        .values()
        .forEach(
            record ->
                applications.put(
                    record.id(), new SparkApplication(record, true, storage.foreignFiles())));
    recovery
        .loadAll(SparkRecords.Registration.PREFIX, SparkRecords.Registration::decode)
        .forEach(this::restore);
  }

  private void restore(String file, SparkRecords.Registration record) {
    try {
      SparkApplication application = get(record.application());
      // A disk that was taken out costs only the files on it.
      application.add(application.locate(record, localDirs));
    } catch (StatusException | InvalidPathException e) {
      LOG.warn("Starting without {}: {}", file, e.getMessage());
      if (!recovery.isUnread(SparkRecords.Application.fileName(record.application()))) {
        recovery.forget(file);
      }
    }
  }

  int size() {
    return applications.size();
  }

  SparkApplication get(String application) {
    SparkApplication known = applications.get(application);
    if (known == null) {
      throw new StatusException(
          Status.UNKNOWN_APPLICATION,
          "No container of " + application + " was started on this node with Spark's service data");
    }
    return known;
  }

  /**
   * Returns whether the application is new here. YARN repeats this for every container, and a new
   * attempt may bring a new secret.
   */
  synchronized boolean register(String id, String user, int attempt, SparkServiceData data) {
    SparkApplication known = applications.get(id);
    SparkRecords.Application record =
        new SparkRecords.Application(id, user, attempt, data.secret());
    SparkApplication application =
        known != null
            ? known
            : new SparkApplication(record, data.recoverable(), storage.foreignFiles());
    applications.put(id, application);
    if ((known == null || known.update(record))
        && application.recoverable
        && unrecorded.put(id, record) == null) {
      recorder.execute(() -> recordApplication(id));
    }
    return known == null;
  }

  private void recordApplication(String id) {
    synchronized (recording) {
      SparkRecords.Application record;
      synchronized (this) {
        record = unrecorded.remove(id);
      }
      if (record != null) {
        recovery.writeUnforced(record.fileName(), record.encode());
      }
    }
  }

  /** Returns once a restart would find the executor, which never registers again. */
  void register(SparkRecords.Registration record) {
    SparkApplication application = get(record.application());
    SparkExecutor executor = application.locate(record, localDirs);
    for (SparkExecutor.Folder folder : executor.folders()) {
      if (folder.home() == null) {
        throw StatusException.invalid(
            folder + " is not inside an appcache folder of " + application.id());
      }
    }
    synchronized (recording) {
      add(executor);
      if (application.recoverable) {
        // A restart drops an executor whose application it does not find.
        recordApplication(application.id());
        recovery.writeUnforced(record.fileName(), record.encode());
      }
    }
  }

  private synchronized void add(SparkExecutor executor) {
    if (executor.footprint()
            + applications.values().stream().mapToLong(SparkApplication::footprint).sum()
        > MAX_EXECUTOR_BYTES) {
      throw StatusException.invalid("This node keeps track of all the executors that it may");
    }
    // The application may have ended meanwhile.
    get(executor.application()).add(executor);
  }

  synchronized boolean unregister(String id) {
    SparkApplication ended = applications.remove(id);
    if (ended != null) {
      unrecorded.remove(id);
      storage.inBackground(ended.files::forgetAll);
      recorder.execute(() -> ended.recordNames().forEach(this::forget));
    }
    return ended != null;
  }

  /** Waits for a write that began before the application ended. */
  private void forget(String name) {
    synchronized (recording) {
      recovery.forget(name);
    }
  }
}
