package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.cli.internal.EmbeddedCluster.Shape;
import dev.bobbin.job.internal.driver.CommittedOutput;
import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.follow.Follower;
import dev.bobbin.job.internal.yarn.ApplicationMaster;
import dev.bobbin.job.internal.yarn.LaunchPlan;
import dev.bobbin.master.internal.LaunchContexts;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ExitCode;

/** Submits a checked job, follows it to its end, and prints its summary. */
final class JobRun {
  private final CheckedJob job;
  private final Terminal terminal;
  private final Cleanup cleanup;
  private final ClassCache classes = ClassCache.ofThisProcess();
  private final Secret secret = Secret.random();
  private final long start = System.nanoTime();

  /** The application's staging area. Null until there is one that could have written the output. */
  private volatile @Nullable StagingArea submitted;

  JobRun(CheckedJob job, Terminal terminal, Cleanup cleanup) {
    this.job = job;
    this.terminal = terminal;
    this.cleanup = cleanup;
    cleanup.onSignalSay("Interrupted; stopping the job");
  }

  /** Checks and runs the job of a {@code run} or {@code submit} command, and returns the status. */
  static int execute(JobOptions options, Function<Home, JobSpec> spec) {
    return Invocation.execute(
        options.common,
        terminal -> {
          Site site = Site.ofThisProcess();
          CheckedJob job = new CheckedJob(site, spec.apply(site.home()), options, terminal);
          // The embedded cluster has no web proxy.
          Function<ApplicationReport, String> pageUrl =
              site.embedded()
                  ? ApplicationReport::getOriginalTrackingUrl
                  : ApplicationReport::getTrackingUrl;
          return cleanup -> new JobRun(job, terminal, cleanup).run(pageUrl, end -> {});
        });
  }

  /** Runs the job, and returns the command's exit status. */
  int run(Function<ApplicationReport, String> pageUrl, Consumer<Follower.End> onEnd)
      throws Exception {
    recoverOutputOnClose();
    Configuration conf = job.site.embedded() ? startCluster() : job.conf;
    ResourceManagerClient yarn =
        cleanup.open(() -> new ResourceManagerClient(conf, terminal, System::nanoTime));
    ApplicationSubmissionContext submission =
        yarn.client().createApplication().getApplicationSubmissionContext();
    ApplicationId id = submission.getApplicationId();
    StagingArea staging = cleanup.open(() -> new StagingArea(conf, id));
    submitted = staging;
    submission.setApplicationName(job.spec.name());
    submission.setQueue(job.options.queue);
    int partitionNodes = yarn.nodesInPartition(job.options.queue);
    Application application =
        cleanup.open(
            () -> {
              ContainerLaunchContext master = stage(staging, partitionNodes);
              return new Application(yarn, submission, master, staging, terminal, System::nanoTime);
            });
    if (job.options.detach) {
      cleanup.dismiss();
      terminal.print(id.toString());
      classes.fill(job.site.home());
      return ExitCode.OK;
    }
    terminal.notice("Submitted " + id);
    Follower.End end =
        new JobFollower(application, secret, conf, terminal, pageUrl, job.output != null).follow();
    onEnd.accept(end);
    if (cleanup.wasSignalled()) {
      return ExitCode.SOFTWARE;
    }
    Report report = new Report(id.toString(), end, Duration.ofNanos(System.nanoTime() - start));
    terminal.notice(report.summary());
    if (job.options.report != null) {
      String text = job.options.reportsPage() ? report.page() : report.json();
      Files.write(job.options.report, text.getBytes(UTF_8));
    }
    if (!report.succeeded()) {
      return ExitCode.SOFTWARE;
    }
    classes.fill(job.site.home());
    return ExitCode.OK;
  }

  /** Uploads all that the job's containers need, and returns how its ApplicationMaster starts. */
  private ContainerLaunchContext stage(StagingArea staging, int partitionNodes) throws IOException {
    JobOptions options = job.options;
    staging.shipBobbin(job.site, classes, terminal);
    staging.shipConfiguration(job.site.home());
    staging.shipJars(job.jars);
    staging.shipLibraries(job.site.libraries(), job.site.embedded(), terminal);
    staging.shipFiles(options.files);
    LaunchPlan plan =
        new LaunchPlan(
            job.spec.mainClass(),
            job.spec.arguments(),
            job.output,
            options.overwrite,
            options.detach,
            options.reportsPage(),
            partitionNodes,
            staging.folder,
            staging.shipped());
    ContainerLaunchContext launch = staging.shipPlan(ApplicationMaster.class, job.paths(), plan);
    LaunchContexts.addSecret(launch, secret);
    return launch;
  }

  private Configuration startCluster() throws Exception {
    int nodes = job.options.nodeCount();
    terminal.notice("Starting an embedded cluster of " + nodes + (nodes == 1 ? " node" : " nodes"));
    Shape shape = Shape.forJob(job.conf, nodes, job.options.queue);
    Home home = job.site.home();
    Configuration conf =
        cleanup.open(() -> new EmbeddedCluster(home, job.conf, shape)).clientConfiguration();
    conf.set(Settings.HOME_ON_NODES.key(), home.root().toString());
    return conf;
  }

  /**
   * Registers the last clean-up step, which finishes or undoes the output commit. A kill may stop
   * the driver in mid-commit, and then no later attempt is left to do so.
   */
  private void recoverOutputOnClose() throws Exception {
    org.apache.hadoop.fs.Path output = job.output;
    if (output == null) {
      return;
    }
    boolean existed = FileSystems.of(output, job.conf).exists(output);
    AutoCloseable recovery =
        () -> {
          // A staging area is kept only if its application may still run.
          StagingArea staging = submitted;
          if (staging != null
              && !staging.isKept()
              && CommittedOutput.recoverAfter(job.conf, output, staging.application, !existed)) {
            terminal.notice(
                "The job had come as far as its commit, so " + output + " has the new output");
          }
        };
    cleanup.open(() -> recovery);
  }
}
