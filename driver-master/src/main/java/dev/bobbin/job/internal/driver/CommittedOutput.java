package dev.bobbin.job.internal.driver;

import dev.bobbin.executor.internal.task.FileSystems;
import dev.bobbin.executor.internal.task.OutputParts;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;

/**
 * Output for a folder, through Hadoop's committer. What the folder held stays until the job has
 * succeeded.
 */
public final class CommittedOutput implements JobOutput {
  private static final String OTHER_STORE = "Give --out a folder on HDFS, and copy the result.";

  private final Path folder;
  private final FileSystem fileSystem;
  private final boolean overwrite;
  private final AttemptLedger ledger;
  private final boolean follows;
  private final JobConf conf;
  private final String attemptPrefix;
  private final TaskAttemptContext job;
  private final FileOutputCommitter committer;
  private boolean opened;
  private boolean accepted;

  /** While set, the attempts' folder holds parts that a later attempt must still move. */
  private boolean midCommit;

  public CommittedOutput(
      Configuration jobConf,
      Path folder,
      boolean overwrite,
      ApplicationAttemptId application,
      AttemptLedger ledger)
      throws IOException {
    this.ledger = ledger;
    follows = application.getAttemptId() > 1;
    this.folder = folder;
    this.overwrite = overwrite;
    fileSystem = FileSystems.of(folder, jobConf);
    conf = new JobConf(jobConf);
    // The second algorithm shows each task's part as soon as the task commits.
    conf.setInt(FileOutputCommitter.FILEOUTPUTCOMMITTER_ALGORITHM_VERSION, 1);
    conf.setBoolean(FileOutputCommitter.SUCCESSFUL_JOB_OUTPUT_DIR_MARKER, false);
    conf.setBoolean(FileOutputCommitter.FILEOUTPUTCOMMITTER_CLEANUP_SKIPPED, true);
    conf.setInt(MRJobConfig.APPLICATION_ATTEMPT_ID, application.getAttemptId());
    attemptPrefix =
        application.getApplicationId().toString().replace("application", "attempt") + "_r";
    job = context(new OutputParts(folder.toUri(), attemptPrefix, 1).attemptId(0, 0));
    committer = new FileOutputCommitter(folder, job);
  }

  /**
   * Reads {@code --out}. A store that cannot hold output is refused, with or without its connector.
   */
  public static Path resolve(Configuration conf, String text) throws IOException {
    Optional<Path> typed = UserPaths.withScheme(text);
    if (typed.isPresent()) {
      AtomicRename.require(conf, typed.get(), OTHER_STORE);
    }
    return UserPaths.resolve(conf, text);
  }

  /** Refuses a place that the output cannot go to, or not without {@code --overwrite}. */
  public static void check(Configuration conf, Path folder, boolean overwrite) throws IOException {
    AtomicRename.require(conf, folder, OTHER_STORE);
    FileSystem fileSystem = FileSystems.of(folder, conf);
    Path existing = folder;
    while (!fileSystem.exists(existing) && !existing.isRoot()) {
      existing = existing.getParent();
    }
    if (!fileSystem.getFileStatus(existing).isDirectory()) {
      throw new IllegalArgumentException(
          "The output needs a folder, but " + existing + " is a file");
    } else if (fileSystem instanceof RawLocalFileSystem local
        && !local.pathToFile(existing).canWrite()) {
      throw new IllegalArgumentException(
          "The output cannot be written: " + existing + " is read-only");
    } else if (!overwrite && existing.equals(folder) && fileSystem.listStatus(folder).length > 0) {
      throw new IllegalArgumentException(
          "The output folder "
              + folder
              + " is not empty. Add --overwrite to replace what it holds.");
    } else if (fileSystem.getUri().getScheme().equals("hdfs")) {
      // Only a NameNode can tell. For others, Hadoop guesses from the permission bits.
      fileSystem.access(existing, FsAction.WRITE);
    }
  }

  /** Refuses to overwrite a folder that holds any of these. */
  public static void checkSpares(Path folder, List<Path> needed) throws IOException {
    String doomed = location(folder);
    for (Path path : needed) {
      if (location(path).startsWith(doomed)) {
        throw new IllegalArgumentException(
            "--overwrite would delete " + path + ", which the job needs. Choose another --out.");
      }
    }
  }

  /**
   * Returns a text that is a prefix of another exactly when one path is within the other, links or
   * not.
   */
  private static String location(Path path) throws IOException {
    URI uri = path.toUri();
    String text =
        "file".equals(uri.getScheme())
            ? new File(uri.getPath()).getCanonicalPath()
            : path.toString();
    return text.endsWith("/") ? text : text + "/";
  }

  void checkSpares(List<Path> inputs) throws IOException {
    if (overwrite) {
      checkSpares(folder, inputs);
    }
  }

  /** Removes the attempts of a job that failed or was killed. */
  public static void deleteAttempts(Configuration conf, Path folder) throws IOException {
    folder.getFileSystem(conf).delete(new Path(folder, FileOutputCommitter.PENDING_DIR_NAME), true);
  }

  @Override
  public OutputParts open(int parts) throws IOException {
    ledger.checkCurrent();
    if (follows) {
      deleteAttempts(conf, folder);
    }
    // Something may have appeared there since the job was submitted.
    check(conf, folder, overwrite || opened);
    opened = true;
    deleteAttempts(conf, folder);
    committer.setupJob(job);
    return new OutputParts(
        committer.getTaskAttemptPath(job).getParent().toUri(), attemptPrefix, parts);
  }

  @Override
  public void accept(OutputParts parts, IntUnaryOperator attemptOfPart) throws IOException {
    for (int part = 0; part < parts.parts(); part++) {
      int attempt = attemptOfPart.applyAsInt(part);
      // The committer passes over an attempt that it cannot find.
      if (!fileSystem.exists(parts.file(part, attempt))) {
        throw new FileNotFoundException(
            "The driver cannot see "
                + parts.file(part, attempt)
                + ". The output must be on a file system that all nodes share.");
      }
      committer.commitTask(context(parts.attemptId(part, attempt)));
    }
    accepted = true;
  }

  @Override
  public void commit() throws IOException {
    if (accepted) {
      midCommit = true;
      ledger.beginCommit();
      finishCommit();
    }
  }

  /** Does what is left of a commit, which an earlier attempt may have begun. */
  public void finishCommit() throws IOException {
    opened = true;
    midCommit = true;
    ledger.once(
        "cleared",
        () -> {
          for (FileStatus old : overwrite ? fileSystem.listStatus(folder) : new FileStatus[0]) {
            if (!old.getPath().getName().equals(FileOutputCommitter.PENDING_DIR_NAME)) {
              fileSystem.delete(old.getPath(), true);
            }
          }
        });
    // The committer fails if the attempt's folder is gone.
    ledger.once("moved", () -> committer.commitJob(job));
    midCommit = false;
    deleteAttempts(conf, folder);
    fileSystem.create(new Path(folder, FileOutputCommitter.SUCCEEDED_FILE_NAME)).close();
  }

  @Override
  public void close() throws IOException {
    if ((opened || follows) && !midCommit && ledger.isCurrent()) {
      deleteAttempts(conf, folder);
    }
  }

  private TaskAttemptContext context(String attemptId) {
    return new TaskAttemptContextImpl(conf, TaskAttemptID.forName(attemptId));
  }
}
