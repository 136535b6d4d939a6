package dev.bobbin.cli.internal;

import dev.bobbin.executor.internal.ContainerMemory;
import dev.bobbin.job.internal.yarn.WaitNotices;
import dev.bobbin.protocol.internal.PollInterval;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.StringUtils;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.jspecify.annotations.Nullable;

/** An application that was submitted to YARN. Closing it kills it, unless it has ended. */
final class Application implements AutoCloseable {
  private static final Duration UNREGISTER_WAIT = Duration.ofSeconds(10);

  final ApplicationId id;

  private final ResourceManagerClient yarn;
  private final StagingArea staging;
  private final Terminal terminal;
  private final PollInterval backoff = new PollInterval(System::nanoTime);
  private final WaitNotices waits = new WaitNotices(System::nanoTime);
  private @Nullable YarnApplicationState lastState;
  private volatile boolean endedByItself;

  /** Submits it. The caller has set its name and queue. */
  Application(
      ResourceManagerClient yarn,
      ApplicationSubmissionContext submission,
      ContainerLaunchContext master,
      StagingArea staging,
      Terminal terminal)
      throws IOException, YarnException {
    this.yarn = yarn;
    this.staging = staging;
    this.terminal = terminal;
    id = submission.getApplicationId();
    Configuration conf = yarn.client().getConfig();
    submission.setAMContainerSpec(master);
    submission.setApplicationType("BOBBIN");
    submission.setResource(Resource.newInstance(ContainerMemory.ofDriver(conf).container(), 1));
    submission.setMaxAppAttempts(Settings.DRIVER_ATTEMPTS.get(conf));
    submission.setApplicationTags(
        Set.copyOf(StringUtils.getTrimmedStringCollection(Settings.TAGS.get(conf))));
    Settings.PRIORITY
        .get(conf)
        .ifPresent(priority -> submission.setPriority(Priority.newInstance(priority)));
    String label = Settings.NODE_LABEL.get(conf);
    if (!label.isEmpty()) {
      // It holds for the executors' containers too.
      submission.setNodeLabelExpression(label);
    }
    yarn.client().submitApplication(submission);
  }

  /** Waits for a ResourceManager that is restarting or failing over. */
  ApplicationReport report() throws IOException, YarnException, InterruptedException {
    ApplicationReport report;
    try {
      report = yarn.patiently(client -> client.getApplicationReport(id));
    } catch (ApplicationNotFoundException e) {
      throw new YarnException(
          "The ResourceManager has forgotten "
              + id
              + ". It keeps applications across a restart only with "
              + YarnConfiguration.RECOVERY_ENABLED,
          e);
    }
    if (report.getYarnApplicationState() != lastState) {
      lastState = report.getYarnApplicationState();
      backoff.reset();
    }
    return report;
  }

  static boolean isOver(ApplicationReport report) {
    return switch (report.getYarnApplicationState()) {
      case FINISHED, FAILED, KILLED -> true;
      default -> false;
    };
  }

  /** Waits a moment before the next report, and now and then says what for. */
  void pause(ApplicationReport report, String trouble) throws InterruptedException {
    if (waits.stillWaiting().isPresent()) {
      terminal.notice(
          "Waiting for "
              + id
              + ", which is "
              + report.getYarnApplicationState()
              + ". "
              + (trouble.isEmpty() ? report.getDiagnostics().strip() : trouble));
    }
    Thread.sleep(backoff.pause().toMillis());
  }

  /** Notes that the driver has answered, so that the next wait counts from its own start. */
  void hasAnswered() {
    waits.ended();
    backoff.reset();
  }

  /** Notes that the driver has reported the job's end, which means that it has cleaned up. */
  void hasEndedByItself() {
    endedByItself = true;
  }

  @Override
  public void close() throws YarnException, InterruptedException {
    if (endedByItself) {
      if (!awaitUnregistering()) {
        // A later attempt must find there that the job is done. The driver deletes the folder.
        staging.keep();
      }
      return;
    }
    try {
      if (!isOver(yarn.client().getApplicationReport(id))) {
        yarn.client().killApplication(id, "Killed from the command line");
      }
    } catch (IOException e) {
      staging.keep();
      terminal.notice(
          "The ResourceManager does not answer, so the job may still run, and its files are left. To stop it: yarn application -kill "
              + id
              + ". Then delete "
              + staging.folder);
    }
  }

  /** Returns whether YARN's record agrees with the exit status within a moment. */
  private boolean awaitUnregistering() throws YarnException, InterruptedException {
    long deadline = System.nanoTime() + UNREGISTER_WAIT.toNanos();
    PollInterval pauses = new PollInterval(System::nanoTime);
    try {
      while (!isOver(yarn.client().getApplicationReport(id))) {
        if (System.nanoTime() - deadline > 0) {
          return false;
        }
        Thread.sleep(pauses.pause().toMillis());
      }
      return true;
    } catch (IOException away) {
      // The driver waits for the ResourceManager by itself.
      return false;
    }
  }
}
