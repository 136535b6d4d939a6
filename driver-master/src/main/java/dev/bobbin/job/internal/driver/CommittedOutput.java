package dev.bobbin.job.internal.driver;

import dev.bobbin.executor.internal.format.Io;
import dev.bobbin.executor.internal.task.FileSystems;
import dev.bobbin.executor.internal.task.OutputParts;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/**
 * One attempt's output to a folder. What the folder held stays until the job has succeeded, and the
 * job commits once, however many of its attempts are alive.
 */
public final class CommittedOutput implements JobOutput {
  /** The output is half replaced, and whoever comes next has to finish or undo that. */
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
   * Finishes or undoes what the earlier attempts began, and returns whether the output is
   * committed. The ledger must have fenced them.
   */
  public boolean takeOver() throws IOException {
    ApplicationId application = attempt.getApplicationId();
    // Another job's commit, which an earlier attempt had taken over to finish.
    settle(
        found ->
            numberOf(application, found.writer()).isEmpty()
                && numberOf(application, found.holder())
                    .filter(number -> number <= attempt.getAttemptId())
                    .isPresent(),
        () -> {});
    return settle(this::isEarlier, ledger::noteCommitted) || ledger.isCommitted();
  }

  /**
   * Finishes or undoes what an application that has ended began, and returns whether that has
   * committed its output.
   *
   * @param deleteIfEmpty whether the folder itself is the application's
   */
  public static boolean settleAfter(
      Configuration conf, Path folder, ApplicationId application, boolean deleteIfEmpty)
      throws IOException {
    OutputFiles files = new OutputFiles(FileSystems.of(folder, conf));
    OutputCommit commit = new OutputCommit(files, folder, "command_" + application);
    Predicate<CommitFolder> own = found -> numberOf(application, found.writer()).isPresent();
    boolean committed = commit.settle(own, () -> {});
    // Another job's, which a driver had taken over to finish.
    commit.settle(
        found ->
            numberOf(application, found.holder()).isPresent()
                || found.holder().equals("command_" + application),
        () -> {});
    if (deleteIfEmpty) {
      files.deleteIfEmpty(folder);
    }
    return committed;
  }

  /** Returns which attempt of an application a writer or holder is, if it is one. */
  private static Optional<Integer> numberOf(ApplicationId application, String name) {
    return Optional.of(name)
        .filter(text -> text.matches("appattempt_\\d+_\\d+_\\d+"))
        .map(ApplicationAttemptId::fromString)
        .filter(id -> id.getApplicationId().equals(application))
        .map(ApplicationAttemptId::getAttemptId);
  }

  /** A folder that a later attempt holds is that attempt's to settle. */
  private boolean isEarlier(CommitFolder found) {
    ApplicationId application = attempt.getApplicationId();
    return numberOf(application, found.writer())
            .filter(number -> number < attempt.getAttemptId())
            .isPresent()
        && numberOf(application, found.holder())
            .filter(number -> number > attempt.getAttemptId())
            .isEmpty();
  }

  /** What it holds may include another job's commit, which it has taken over to finish. */
  private boolean settleOwn() throws UnsettledException {
    String self = attempt.toString();
    settle(found -> found.holder().equals(self) && !found.writer().equals(self), () -> {});
    return settle(
        found -> found.holder().equals(self) && found.writer().equals(self), ledger::noteCommitted);
  }

  private boolean settle(Predicate<CommitFolder> chosen, Io.Action onCommitted)
      throws UnsettledException {
    try {
      return commit.settle(chosen, onCommitted);
    } catch (IOException e) {
      throw new UnsettledException(folder, e);
    }
  }

  void checkSpares(List<Path> inputs) throws IOException {
    if (overwrite) {
      OutputChecks.checkSpares(conf, folder, inputs);
    }
  }

  @Override
  public OutputParts open(int parts) throws IOException {
    ledger.checkCurrent();
    // Something may have appeared there since the job was submitted.
    if (!overwrite && !commit.contents().isEmpty()) {
      throw OutputChecks.notEmpty(folder);
    }
    assembled = false;
    files.deleteAll(commit.workFolder());
    // A task of a stage that has failed may still be writing to that stage's folder.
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
      return;
    } else if (!assembled) {
      throw new IOException(
          "The stage that writes the output has failed, and the job went on without it. "
              + folder
              + " is as it was.");
    }
    // Once the parts are assembled, so that an attempt which starts after this check finds them.
    ledger.checkCurrent();
    try {
      commit.publish(overwrite);
    } catch (IOException e) {
      if (!settleOwn()) {
        throw new IOException(
            "The output was not committed to %s, or another job has replaced it. %s"
                .formatted(folder, e),
            e);
      }
      return;
    }
    settleOwn();
  }

  @Override
  public void close() throws IOException {
    settleOwn();
  }
}
