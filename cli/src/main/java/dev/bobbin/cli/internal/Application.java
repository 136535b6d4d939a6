package dev.bobbin.cli.internal;

import dev.bobbin.executor.internal.ContainerMemory;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** An application that was submitted to YARN. Closing it kills it, unless it has ended. */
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

  final ApplicationId id;

  private final YarnClient yarn;
  private volatile boolean endedByItself;
  private long nextNotice = System.nanoTime() + SLOW_START.toNanos();

  static YarnClient connect(Configuration conf) {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(Defaults.with(conf, IMPATIENT));
    yarn.start();
    return yarn;
  }

  /** Submits it. The caller has set its name and queue. */
  Application(
      YarnClient yarn, ApplicationSubmissionContext submission, ContainerLaunchContext master)
      throws IOException, YarnException {
    this.yarn = yarn;
    id = submission.getApplicationId();
    submission.setAMContainerSpec(master);
    submission.setApplicationType("BOBBIN");
    submission.setResource(
        Resource.newInstance(ContainerMemory.ofDriver(yarn.getConfig()).container(), 1));
    submission.setMaxAppAttempts(Settings.DRIVER_ATTEMPTS.get(yarn.getConfig()));
    yarn.submitApplication(submission);
  }

  ApplicationReport report() throws IOException, YarnException {
    return yarn.getApplicationReport(id);
  }

  static boolean isOver(ApplicationReport report) {
    return switch (report.getYarnApplicationState()) {
      case FINISHED, FAILED, KILLED -> true;
      default -> false;
    };
  }

  /** Waits a moment before the next report, and now and then says what for. */
  void pause(Terminal terminal, ApplicationReport report, String trouble)
      throws InterruptedException {
    if (System.nanoTime() - nextNotice > 0) {
      terminal.notice(
          "Waiting for "
              + id
              + ", which is "
              + report.getYarnApplicationState()
              + ". "
              + (trouble.isEmpty() ? report.getDiagnostics().strip() : trouble));
      nextNotice = System.nanoTime() + SLOW_START.toNanos();
    }
    Thread.sleep(POLL.toMillis());
  }

  /** Notes that the driver has reported the job's end, which means that it has cleaned up. */
  void hasEndedByItself() {
    endedByItself = true;
  }

  boolean endedByItself() {
    return endedByItself;
  }

  @Override
  public void close() throws IOException, YarnException, InterruptedException {
    long deadline = System.nanoTime() + UNREGISTER_WAIT.toNanos();
    while (!isOver(report())) {
      if (!endedByItself || System.nanoTime() - deadline > 0) {
        yarn.killApplication(id, "Killed from the command line");
        return;
      }
      Thread.sleep(POLL.toMillis());
    }
  }
}
