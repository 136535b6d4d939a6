package dev.bobbin.cli.internal;

import dev.bobbin.job.internal.follow.Follower;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * Passes a job's progress and output on to the terminal, through all attempts of its driver.
 *
 * @param pageUrl gives the address at which the user can reach the storage page
 * @param hasOutputFolder whether the job's result goes to a folder, and not to the terminal
 */
record JobFollower(
    Application application,
    Secret secret,
    Configuration conf,
    Terminal terminal,
    Function<ApplicationReport, String> pageUrl,
    boolean hasOutputFolder) {
  Follower.End follow() throws IOException, YarnException, InterruptedException {
    try (Follower follower = new Follower(application.id, secret, conf);
        PrintedOnce printed = new PrintedOnce(terminal.out(), terminal::notice)) {
      String lastError = "";
      String page = "";
      int attempt = 1;
      while (true) {
        ApplicationReport report = application.report();
        if (Application.isOver(report)) {
          return Follower.End.of(failureOf(report, lastError));
        } else if (report.getYarnApplicationState() == YarnApplicationState.RUNNING
            && report.getRpcPort() > 0) {
          // Between two attempts, YARN may say RUNNING and give no port.
          if (report.getCurrentApplicationAttemptId().getAttemptId() > attempt) {
            attempt = report.getCurrentApplicationAttemptId().getAttemptId();
            terminal.notice("The driver was lost; attempt " + attempt + " takes over");
            follower.startNewAttempt();
            printed.startNewAttempt();
          }
          if (!page.equals(pageUrl.apply(report))) {
            page = pageUrl.apply(report);
            terminal.notice("Storage page: " + page);
          }
          try {
            return followMaster(
                follower, new Address(report.getHost(), report.getRpcPort()), printed);
          } catch (StatusException e) {
            // Try again: either the master becomes reachable, or YARN will report that it died.
            lastError = String.valueOf(e.getMessage());
          }
        }
        application.pause(report, lastError);
      }
    }
  }

  private Follower.End followMaster(Follower follower, Address master, PrintedOnce printed)
      throws IOException {
    Optional<Follower.End> end = Optional.empty();
    while (end.isEmpty()) {
      end = follower.poll(master, terminal, printed);
      application.onDriverResponse();
    }
    application.onJobEnd();
    if (end.get().failure().isEmpty()) {
      printed.releaseHeld();
    }
    return end.get();
  }

  /** Returns the failure of a job whose driver reported no end, or "" if the job succeeded. */
  private String failureOf(ApplicationReport report, String lastError) {
    if (report.getFinalApplicationStatus() != FinalApplicationStatus.SUCCEEDED) {
      return "YARN ended the application as %s: %s"
          .formatted(report.getFinalApplicationStatus(), report.getDiagnostics().strip());
    }
    String message =
        "YARN says that the job succeeded, but what it printed could not be fetched, and is in its log. If a firewall is in the way, set %s. %s"
            .formatted(Settings.PORTS.key(), lastError);
    if (!hasOutputFolder) {
      return message;
    }
    terminal.notice(message);
    return "";
  }
}
