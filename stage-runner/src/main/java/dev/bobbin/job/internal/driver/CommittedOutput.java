package dev.bobbin.job.internal.driver;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.executor.OutputParts;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/**
 * One attempt's output to a folder. The folder's previous contents stay until the job has
 * succeeded, and the job commits once, however many of its attempts are alive.
 */
public final class CommittedOutput implements JobOutput {
  /** The output is half replaced, and the next attempt or the command must finish or undo that. */
  public static final class UnsettledException extends IOException {
    private static final long serialVersionUID = 1;

    private UnsettledException(Path folder, IOException cause) {
      super("The commit to " + folder + " is not finished: " + cause, cause);
    }
  }

  private final Configuration conf;
  private final Path folder;
  private final boolean overwrite;
  private final ApplicationAttemptId attempt;
  private final AttemptLedger ledger;
  private final OutputFiles files;
  private final OutputCommit commit;
  private int stages;
  private boolean assembled;

  public CommittedOutput(
      Configuration conf,
      Path folder,
      boolean overwrite,
      ApplicationAttemptId attempt,
      AttemptLedger ledger)
      throws IOException {
    this(conf, folder, overwrite, attempt, ledger, new OutputFiles(FileSystems.of(folder, conf)));
  }

  CommittedOutput(
      Configuration conf,
      Path folder,
      boolean overwrite,
      ApplicationAttemptId attempt,
      AttemptLedger ledger,
      OutputFiles files) {
    this.conf = conf;
    this.folder = folder;
    this.overwrite = overwrite;
    this.attempt = attempt;
    this.ledger = ledger;
    this.files = files;
    commit = new OutputCommit(files, folder, attempt.toString());
  }

  /**
   * Finishes or undoes the commits of earlier attempts, and returns whether the output is
   * committed. The ledger must have fenced those attempts.
   */
  public boolean takeOver() throws IOException {
    Predicate<String> earlier =
        attempts(attempt.getApplicationId(), n -> n < attempt.getAttemptId());
    Predicate<String> later = attempts(attempt.getApplicationId(), n -> n > attempt.getAttemptId());
    // Leave a folder that a later attempt has written or holds to that attempt.
    return recover(found -> found.involves(earlier) && !found.involves(later), earlier)
        || ledger.isCommitted();
  }

  /**
   * Finishes or undoes the commit of an application that has ended, and returns whether its output
   * is committed.
   *
   * @param deleteIfEmpty whether the application created the folder, so that it should not stay
   */
  public static boolean recoverAfter(
      Configuration conf, Path folder, ApplicationId application, boolean deleteIfEmpty)
      throws IOException {
    OutputFiles files = new OutputFiles(FileSystems.of(folder, conf));
    String self = "command_" + application;
    Predicate<String> own = attempts(application, number -> true);
    boolean committed =
        new OutputCommit(files, folder, self)
            .recover(found -> found.involves(own.or(self::equals)), own, () -> {});
    if (deleteIfEmpty) {
      files.deleteIfEmpty(folder);
    }
    return committed;
  }

  /** Matches the names of an application's attempts that have these numbers. */
  private static Predicate<String> attempts(ApplicationId application, IntPredicate numbers) {
    return name -> {
      if (!name.matches("appattempt_\\d+_\\d+_\\d+")) {
        return false;
      }
      ApplicationAttemptId id = ApplicationAttemptId.fromString(name);
      return id.getApplicationId().equals(application) && numbers.test(id.getAttemptId());
    };
  }

  private boolean recoverOwn() throws UnsettledException {
    String self = attempt.toString();
    return recover(found -> found.holder().equals(self), self::equals);
  }

  private boolean recover(Predicate<CommitFolder> chosen, Predicate<String> ownWriter)
      throws UnsettledException {
    try {
      return commit.recover(chosen, ownWriter, ledger::markCommitted);
    } catch (IOException e) {
      throw new UnsettledException(folder, e);
    }
  }

  void checkNotOverwritten(List<Path> inputs) throws IOException {
    if (overwrite) {
      OutputChecks.checkNotOverwritten(conf, folder, inputs);
    }
  }

  @Override
  public OutputParts open(int parts) throws IOException {
    ledger.checkCurrent();
    // Check again: files may have appeared since the job was submitted.
    if (!overwrite && !commit.contents().isEmpty()) {
      throw OutputChecks.notEmpty(folder);
    }
    assembled = false;
    files.deleteAll(commit.workFolder());
    // Use a new folder, since a task of a failed stage may still be writing to the last one.
    Path stage = new Path(commit.workFolder(), "stage-" + stages++);
    files.createFolder(stage);
    return new OutputParts(stage.toUri(), parts);
  }

  @Override
  public void accept(OutputParts parts, IntUnaryOperator attemptOfPart) throws IOException {
    Map<String, Path> chosen = new LinkedHashMap<>();
    for (int part = 0; part < parts.parts(); part++) {
      chosen.put(parts.name(part), parts.file(part, attemptOfPart.applyAsInt(part)));
    }
    try {
      commit.assemble(chosen);
    } catch (IOException e) {
      throw new IOException(
          "The driver cannot gather the parts of %s. Either another job has overwritten it meanwhile, or not all nodes share its file system. %s"
              .formatted(folder, e),
          e);
    }
    assembled = true;
  }

  @Override
  public void commit() throws IOException {
    if (stages == 0) {
      throw new StageFailedException(
          "--out was given, but the job ran no stage with writesOutput(). %s is as it was."
              .formatted(folder));
    } else if (!assembled) {
      throw new IOException(
          "The stage that writes the output has failed, and the job went on without it. %s is as it was."
              .formatted(folder));
    }
    // The parts are assembled by now, so an attempt that starts after this check finds them.
    ledger.checkCurrent();
    try {
      commit.publish(overwrite);
    } catch (IOException e) {
      if (!recoverOwn()) {
        throw new IOException(
            "The output was not committed to %s, or another job has replaced it. %s"
                .formatted(folder, e),
            e);
      }
      return;
    }
    recoverOwn();
  }

  @Override
  public void close() throws IOException {
    recoverOwn();
  }
}
