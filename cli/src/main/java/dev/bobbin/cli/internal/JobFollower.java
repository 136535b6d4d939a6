package dev.bobbin.cli.internal;

import dev.bobbin.executor.internal.cluster.Placement;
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
import org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * Passes a job's progress and output on to the terminal, through all attempts of its driver.
 *
 * @param pageOf gives the address at which the user can reach the storage page
 */
record JobFollower(
    Application application,
    Secret secret,
    Configuration conf,
    Terminal terminal,
    Function<ApplicationReport, String> pageOf) {
  Follower.End follow() throws IOException, YarnException, InterruptedException {
    try (Follower follower = new Follower(application.id, secret, conf);
        PrintedOnce printed = new PrintedOnce(terminal.out(), terminal::notice)) {
      String trouble = "";
      String page = "";
      int attempt = 1;
      while (true) {
        ApplicationReport report = application.report();
        if (Application.isOver(report)) {
          return Follower.End.of(explain(report, trouble));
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
        application.pause(terminal, report, trouble);
      }
    }
  }

  private Follower.End followMaster(Follower follower, Address master, PrintedOnce printed)
      throws IOException {
    Optional<Follower.End> end = Optional.empty();
    while (end.isEmpty()) {
      end = follower.poll(master, terminal, printed);
    }
    application.hasEndedByItself();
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
}
