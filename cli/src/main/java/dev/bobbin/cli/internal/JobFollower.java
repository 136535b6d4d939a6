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
 * @param pageOf gives the address at which the user can reach the storage page
 * @param hasOutputFolder whether the job's result goes to a folder, and not to the terminal
 */
record JobFollower(
    Application application,
    Secret secret,
    Configuration conf,
    Terminal terminal,
    Function<ApplicationReport, String> pageOf,
    boolean hasOutputFolder) {
  Follower.End follow() throws IOException, YarnException, InterruptedException {
    try (Follower follower = new Follower(application.id, secret, conf);
        PrintedOnce printed = new PrintedOnce(terminal.out(), terminal::notice)) {
      String trouble = "";
      String page = "";
      int attempt = 1;
      while (true) {
        ApplicationReport report = application.report();
        if (Application.isOver(report)) {
          return Follower.End.of(failureOf(report, trouble));
        } else if (report.getYarnApplicationState() == YarnApplicationState.RUNNING
            && report.getRpcPort() > 0) {
          // Between two attempts, YARN may say RUNNING and give no port.
          if (report.getCurrentApplicationAttemptId().getAttemptId() > attempt) {
            attempt = report.getCurrentApplicationAttemptId().getAttemptId();
            terminal.notice("The driver was lost; attempt " + attempt + " takes over");
            follower.startOver();
            printed.startOver();
          }
          if (!page.equals(pageOf.apply(report))) {
            page = pageOf.apply(report);
            terminal.notice("Storage page: " + page);
          }
          try {
            return followMaster(
                follower, new Address(report.getHost(), report.getRpcPort()), printed);
          } catch (StatusException e) {
            // Either the master has died, which YARN will tell, or it can be reached again.
            trouble = String.valueOf(e.getMessage());
          }
        }
        application.pause(report, trouble);
      }
    }
  }

  private Follower.End followMaster(Follower follower, Address master, PrintedOnce printed)
      throws IOException {
    Optional<Follower.End> end = Optional.empty();
    while (end.isEmpty()) {
      end = follower.poll(master, terminal, printed);
      application.hasAnswered();
    }
    application.hasEndedByItself();
    if (end.get().failure().isEmpty()) {
      printed.compare();
    }
    return end.get();
  }

  /** For a job whose end the driver did not tell. Returns an empty text if it has succeeded. */
  private String failureOf(ApplicationReport report, String trouble) {
    if (report.getFinalApplicationStatus() != FinalApplicationStatus.SUCCEEDED) {
      return "YARN ended the application as "
          + report.getFinalApplicationStatus()
          + ": "
          + report.getDiagnostics().strip();
    }
    String unheard =
        "YARN says that the job succeeded, but what it printed could not be fetched, and is in its log. If a firewall is in the way, set %s. %s"
            .formatted(Settings.PORTS.key(), trouble);
    if (!hasOutputFolder) {
      return unheard;
    }
    terminal.notice(unheard);
    return "";
  }
}
