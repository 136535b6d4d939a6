package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.job.internal.driver.CommittedOutput;
import dev.bobbin.job.internal.follow.Follower;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.log4j.ConsoleAppender;
import org.apache.log4j.Level;
import org.apache.log4j.LogManager;
import org.apache.log4j.PatternLayout;
import picocli.CommandLine.ExitCode;

/** One job, from the check of its options to its summary. */
final class JobRun {
  /** What a shell reports for a program that wrote to a closed pipe. */
  private static final int BROKEN_PIPE = 141;

  private final CheckedJob job;
  private final Terminal terminal;
  private final Cleanup cleanup;
  private final long start = System.nanoTime();

  /** Set while a kill could leave attempts in the output folder. */
  private volatile boolean unattended;

  private JobRun(CheckedJob job, Terminal terminal, Cleanup cleanup) {
    this.job = job;
    this.terminal = terminal;
    this.cleanup = cleanup;
  }

  /** Returns the exit status. */
  static int execute(JobOptions options, Function<Home, JobSpec> spec) {
    configureLog(options.verbose);
    Terminal terminal = Terminal.ofThisProcess();
    CheckedJob job;
    try {
      Home home = Home.ofThisProcess();
      job = CheckedJob.of(home, spec.apply(home), options, System.getenv("HADOOP_CONF_DIR"));
    } catch (IOException | RuntimeException e) {
      terminal.error(e);
      return ExitCode.USAGE;
    }
    Cleanup cleanup = new Cleanup(terminal);
    try (cleanup) {
      return new JobRun(job, terminal, cleanup).run();
    } catch (Exception e) {
      if (terminal.isOutputClosed()) {
        return BROKEN_PIPE;
      } else if (!cleanup.wasSignalled()) {
        terminal.error(e);
      }
      return ExitCode.SOFTWARE;
    }
  }

  private static void configureLog(boolean verbose) {
    LogManager.getRootLogger().setLevel(verbose ? Level.INFO : Level.OFF);
    LogManager.getRootLogger()
        .addAppender(
            new ConsoleAppender(
                new PatternLayout("%d{ABSOLUTE} %-5p %c{1}: %m%n"), ConsoleAppender.SYSTEM_ERR));
  }

  private int run() throws Exception {
    tidyOutputLater();
    Configuration conf = job.embedded() ? startCluster() : job.conf();
    YarnClient yarn = cleanup.open(() -> Application.connect(conf));
    ApplicationSubmissionContext submission =
        yarn.createApplication().getApplicationSubmissionContext();
    ApplicationId id = submission.getApplicationId();
    StagingArea staging = cleanup.open(() -> new StagingArea(conf, id));
    Application application =
        cleanup.open(() -> new Application(yarn, submission, job, conf, staging.upload(job)));
    if (job.options().detach) {
      cleanup.dismiss();
      terminal.out().write((id + "\n").getBytes(UTF_8));
      return ExitCode.OK;
    }
    unattended = true;
    terminal.notice("Submitted " + id);
    Follower.End end = application.follow(terminal);
    if (cleanup.wasSignalled()) {
      return ExitCode.SOFTWARE;
    }
    unattended = !application.endedByItself();
    Report report = new Report(id.toString(), end, Duration.ofNanos(System.nanoTime() - start));
    terminal.notice(report.summary());
    if (job.options().report != null) {
      Files.writeString(job.options().report, report.json());
    }
    return report.succeeded() ? ExitCode.OK : ExitCode.SOFTWARE;
  }

  private Configuration startCluster() throws Exception {
    int nodes = job.options().nodeCount();
    terminal.notice("Starting an embedded cluster of " + nodes + (nodes == 1 ? " node" : " nodes"));
    EmbeddedCluster.Shape shape =
        EmbeddedCluster.Shape.forJob(job.conf(), nodes, job.options().queue);
    return cleanup
        .open(() -> new EmbeddedCluster(job.home(), job.conf(), shape))
        .clientConfiguration();
  }

  /** Runs last of all, when nothing writes there any more. */
  private void tidyOutputLater() throws Exception {
    org.apache.hadoop.fs.Path output = job.output();
    if (output == null) {
      return;
    }
    FileSystem fileSystem = output.getFileSystem(job.conf());
    boolean existed = fileSystem.exists(output);
    cleanup.<AutoCloseable>open(
        () ->
            () -> {
              if (unattended) {
                CommittedOutput.deleteAttempts(job.conf(), output);
              }
              if (!existed
                  && fileSystem.exists(output)
                  && fileSystem.listStatus(output).length == 0) {
                fileSystem.delete(output, false);
              }
            });
  }
}
