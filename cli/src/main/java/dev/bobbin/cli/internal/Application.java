package dev.bobbin.cli.internal;

import dev.bobbin.executor.internal.ContainerMemory;
import dev.bobbin.executor.internal.cluster.Placement;
import dev.bobbin.job.internal.follow.Follower;
import dev.bobbin.job.internal.yarn.ApplicationMaster;
import dev.bobbin.job.internal.yarn.JvmLaunch;
import dev.bobbin.job.internal.yarn.LaunchPlan;
import dev.bobbin.master.internal.LaunchContexts;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** A job that was submitted to YARN. Closing it kills the job, unless that has ended. */
final class Application implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final Duration SLOW_START = Duration.ofSeconds(30);
  private static final Duration UNREGISTER_WAIT = Duration.ofSeconds(10);

  /** Hadoop's defaults keep a terminal silent for a quarter of an hour when the cluster is down. */
  private static final Map<String, String> IMPATIENT =
      Map.of(
          YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, "20000",
          YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, "2000",
          CommonConfigurationKeysPublic.IPC_CLIENT_CONNECT_MAX_RETRIES_KEY, "0",
          YarnConfiguration.YARN_CLIENT_APPLICATION_CLIENT_PROTOCOL_POLL_INTERVAL_MS, "50");

  private final YarnClient yarn;
  private final ApplicationId id;
  private final Configuration conf;
  private final Secret secret = Secret.random();
  private volatile boolean endedByItself;

  static YarnClient connect(Configuration conf) {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(Defaults.with(conf, IMPATIENT));
    yarn.start();
    return yarn;
  }

  Application(
      YarnClient yarn,
      ApplicationSubmissionContext submission,
      CheckedJob job,
      Configuration conf,
      List<LaunchPlan.Shipped> files)
      throws IOException, YarnException {
    this.yarn = yarn;
    this.conf = conf;
    id = submission.getApplicationId();
    ContainerMemory memory = ContainerMemory.ofDriver(conf);
    ContainerLaunchContext launch =
        JvmLaunch.context(
            ApplicationMaster.class,
            memory,
            files,
            DelegationTokens.obtain(conf, job, files),
            conf);
    LaunchContexts.addSecret(launch, secret, Settings.SERVICE_NAME.get(conf));
    submission.setAMContainerSpec(launch);
    submission.setApplicationName(job.spec().name());
    submission.setApplicationType("BOBBIN");
    submission.setQueue(job.options().queue);
    submission.setResource(Resource.newInstance(memory.container(), 1));
    submission.setMaxAppAttempts(Settings.DRIVER_ATTEMPTS.get(conf));
    yarn.submitApplication(submission);
  }

  /** Returns whether the driver reported the job's end, which means that it has cleaned up. */
  boolean endedByItself() {
    return endedByItself;
  }

  /** Passes the job's progress and output on to the terminal, until it ends. */
  Follower.End follow(Terminal terminal) throws IOException, YarnException, InterruptedException {
    long patienceEnds = System.nanoTime() + SLOW_START.toNanos();
    try (Follower follower = new Follower(id, secret, conf);
        PrintedOnce printed = new PrintedOnce(terminal.out(), terminal::notice)) {
      String trouble = "";
      int attempt = 1;
      while (true) {
        ApplicationReport report = yarn.getApplicationReport(id);
        if (isOver(report)) {
          return new Follower.End(explain(report, trouble), Map.of());
        } else if (report.getYarnApplicationState() == YarnApplicationState.RUNNING
            && report.getRpcPort() > 0) {
          // Between two attempts, YARN may say RUNNING and give no port.
          if (report.getCurrentApplicationAttemptId().getAttemptId() > attempt) {
            attempt = report.getCurrentApplicationAttemptId().getAttemptId();
            terminal.notice("The driver was lost; attempt " + attempt + " takes over");
            follower.startOver();
            printed.startOver();
          }
          try {
            return followMaster(
                follower, new Address(report.getHost(), report.getRpcPort()), terminal, printed);
          } catch (StatusException e) {
            // Either the master has died, which YARN will tell, or it can be reached again.
            trouble = String.valueOf(e.getMessage());
          }
        }
        if (System.nanoTime() - patienceEnds > 0) {
          terminal.notice(
              "Waiting for "
                  + id
                  + ", which is "
                  + report.getYarnApplicationState()
                  + ". "
                  + (trouble.isEmpty() ? report.getDiagnostics().strip() : trouble));
          patienceEnds = System.nanoTime() + SLOW_START.toNanos();
        }
        Thread.sleep(POLL.toMillis());
      }
    }
  }

  private Follower.End followMaster(
      Follower follower, Address master, Terminal terminal, PrintedOnce printed)
      throws IOException {
    Optional<Follower.End> end = Optional.empty();
    while (end.isEmpty()) {
      end = follower.poll(master, terminal, printed);
    }
    endedByItself = true;
    if (end.get().failure().isEmpty()) {
      printed.compare();
    }
    return end.get();
  }

  private String explain(ApplicationReport report, String trouble) {
    String diagnostics = report.getDiagnostics().strip();
    if (report.getFinalApplicationStatus() == FinalApplicationStatus.SUCCEEDED) {
      return "YARN says that the job succeeded, but what it printed could not be fetched, and is in its log. "
          + trouble;
    } else if (diagnostics.contains(InvalidAuxServiceException.class.getSimpleName())) {
      // The exception reaches a client only as this text.
      return Placement.serviceMissing("the job's first container", Settings.SERVICE_NAME.get(conf));
    }
    return "YARN ended the application as "
        + report.getFinalApplicationStatus()
        + ": "
        + diagnostics;
  }

  private static boolean isOver(ApplicationReport report) {
    return switch (report.getYarnApplicationState()) {
      case FINISHED, FAILED, KILLED -> true;
      default -> false;
    };
  }

  @Override
  public void close() throws IOException, YarnException, InterruptedException {
    long deadline = System.nanoTime() + UNREGISTER_WAIT.toNanos();
    while (!isOver(yarn.getApplicationReport(id))) {
      if (!endedByItself || System.nanoTime() - deadline > 0) {
        yarn.killApplication(id, "Killed from the command line");
        return;
      }
      Thread.sleep(POLL.toMillis());
    }
  }
}
