package dev.bobbin.cli.internal;

import static java.util.Objects.requireNonNullElse;

import dev.bobbin.job.internal.doctor.DoctorMaster;
import dev.bobbin.job.internal.yarn.LaunchPlan;
import dev.bobbin.protocol.internal.settings.Setting;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Submits the {@link DoctorMaster}, and prints what it finds. */
@Command(
    name = "doctor",
    description = "Try the service on every node, and say how to fix what is wrong.")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class DoctorCommand implements Callable<Integer> {
  private static final Setting<Duration> WAIT = Setting.time("--wait", "60s", "1s", "1h");

  @Option(names = "--queue", paramLabel = "QUEUE", description = "The YARN queue.")
  String queue = YarnConfiguration.DEFAULT_QUEUE_NAME;

  @Option(
      names = "--node-label",
      paramLabel = "LABEL",
      description = "Check only the nodes with this YARN label.")
  @Nullable String nodeLabel;

  @Option(
      names = "--wait",
      paramLabel = "TIME",
      description = "How long to wait for a container on each node (default: 60s).")
  String timeout = WAIT.defaultValue();

  @Mixin CommonOptions options;

  @Override
  public Integer call() {
    return Invocation.execute(
        options,
        terminal -> {
          Duration wait = WAIT.parse(WAIT.key(), timeout);
          Site site = Site.ofRunningCluster(options, terminal);
          JobOptions.apply(site.conf(), Settings.NODE_LABEL, "--node-label", nodeLabel);
          // Ship Bobbin's JARs, since the copy on the nodes may be the fault.
          site.conf().set(Settings.HOME_ON_NODES.key(), "");
          return cleanup -> {
            ResourceManagerClient yarn =
                cleanup.open(
                    () -> new ResourceManagerClient(site.conf(), terminal, System::nanoTime));
            List<NodeReport> unhealthy = nodes(yarn, NodeState.UNHEALTHY, NodeState.LOST);
            for (NodeReport node : unhealthy) {
              terminal.print(
                  "YARN reports the node as %s. %s%n  On:  %s%n  Fix: See the NodeManager's log. If the node is gone for good, exclude it.%n"
                      .formatted(
                          node.getNodeState(),
                          requireNonNullElse(node.getHealthReport(), ""),
                          node.getNodeId()));
            }
            boolean passed = await(submit(yarn, site, wait, cleanup, terminal), terminal);
            return passed && unhealthy.isEmpty() ? ExitCode.OK : ExitCode.SOFTWARE;
          };
        });
  }

  /** Returns the nodes in these states, restricted to the node label if one is set. */
  private static List<NodeReport> nodes(ResourceManagerClient yarn, NodeState... states)
      throws IOException, YarnException {
    String label = Settings.NODE_LABEL.get(yarn.client().getConfig());
    return yarn.client().getNodeReports(states).stream()
        .filter(node -> label.isEmpty() || node.getNodeLabels().contains(label))
        .toList();
  }

  private Application submit(
      ResourceManagerClient yarn, Site site, Duration wait, Cleanup cleanup, Terminal terminal)
      throws Exception {
    Configuration conf = site.conf();
    List<String> nodes =
        nodes(yarn, NodeState.RUNNING).stream().map(node -> node.getNodeId().toString()).toList();
    String label = Settings.NODE_LABEL.get(conf);
    if (nodes.isEmpty() && !label.isEmpty()) {
      throw new YarnException("No running node has the label " + label);
    } else if (nodes.isEmpty()) {
      throw new YarnException(
          "No NodeManager is running. If one has failed to start, its log says why; Bobbin needs it on Java 17 or later.");
    }
    ApplicationSubmissionContext submission =
        yarn.client().createApplication().getApplicationSubmissionContext();
    submission.setApplicationName("bobbin doctor");
    submission.setQueue(queue);
    StagingArea staging = cleanup.open(() -> new StagingArea(conf, submission.getApplicationId()));
    return cleanup.open(
        () -> {
          staging.shipBobbin(site.home());
          staging.shipLibraries(site.libraries(), false, terminal);
          List<String> arguments =
              Stream.concat(Stream.of(Long.toString(wait.toSeconds())), nodes.stream()).toList();
          LaunchPlan plan =
              new LaunchPlan(
                  DoctorMaster.class.getName(),
                  arguments,
                  null,
                  false,
                  false,
                  false,
                  0,
                  staging.folder,
                  staging.shipped());
          ContainerLaunchContext master = staging.shipPlan(DoctorMaster.class, List.of(), plan);
          return new Application(yarn, submission, master, staging, terminal, System::nanoTime);
        });
  }

  /** Waits for the check, prints its findings, and returns whether all running nodes passed. */
  private static boolean await(Application application, Terminal terminal)
      throws IOException, YarnException, InterruptedException {
    terminal.notice("Checking the nodes with " + application.id);
    ApplicationReport report = application.report();
    for (; !Application.isOver(report); report = application.report()) {
      application.pause(report, "");
    }
    if (report.getYarnApplicationState() == YarnApplicationState.FINISHED) {
      terminal.print(report.getDiagnostics().strip());
    } else {
      terminal.notice("bobbin: the check itself could not run. " + report.getDiagnostics());
    }
    return report.getFinalApplicationStatus() == FinalApplicationStatus.SUCCEEDED;
  }
}
