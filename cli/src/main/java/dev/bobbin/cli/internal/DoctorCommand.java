package dev.bobbin.cli.internal;

import dev.bobbin.job.internal.doctor.Checkup;
import dev.bobbin.job.internal.doctor.DoctorMaster;
import dev.bobbin.job.internal.doctor.Finding;
import dev.bobbin.job.internal.yarn.LaunchPlan;
import dev.bobbin.master.internal.page.Json;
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
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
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

  /**
   * For the start of an ApplicationMaster that has its container, and for the checks themselves.
   */
  private static final Duration TIME_TO_CHECK = Duration.ofMinutes(2);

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
      description = "How long to wait for YARN's containers (default: 60s).")
  String timeout = WAIT.defaultValue();

  @Option(names = "--node", paramLabel = "HOST", description = "Check only this node.")
  @Nullable String host;

  @Option(names = "--json", description = "Print the result as JSON.")
  boolean json;

  @Mixin CommonOptions options;

  @Override
  public Integer call() {
    return Invocation.execute(
        options,
        terminal -> {
          Duration wait = WAIT.parse(WAIT.key(), timeout);
          Site site = Site.ofRunningCluster(options, terminal);
          JobOptions.apply(site.conf(), Settings.NODE_LABEL, "--node-label", nodeLabel);
          return cleanup -> {
            ResourceManagerClient yarn =
                cleanup.open(
                    () -> new ResourceManagerClient(site.conf(), terminal, System::nanoTime));
            List<NodeReport> nodes = nodes(yarn.client());
            List<String> running =
                nodes.stream()
                    .filter(node -> node.getNodeState() == NodeState.RUNNING)
                    .map(node -> node.getNodeId().toString())
                    .toList();
            Checkup checkup =
                running.isEmpty()
                    ? new Checkup(0, 0, List.of(), List.of(), List.of())
                    : await(
                        submit(yarn, site, running, wait, cleanup, terminal),
                        running,
                        wait,
                        terminal);
            DoctorReport report = DoctorReport.of(nodes, checkup);
            terminal.print(json ? Json.pretty(report).strip() : report.text());
            return report.ok() ? ExitCode.OK : ExitCode.SOFTWARE;
          };
        });
  }

  /** Returns the nodes to report on, restricted to the host and the node label if they are set. */
  private List<NodeReport> nodes(YarnClient yarn) throws IOException, YarnException {
    String label = Settings.NODE_LABEL.get(yarn.getConfig());
    List<NodeReport> candidates =
        host != null
            ? Hosts.nodeManagersOn(host, yarn)
            : yarn.getNodeReports(
                NodeState.RUNNING, NodeState.DECOMMISSIONING, NodeState.UNHEALTHY, NodeState.LOST);
    List<NodeReport> nodes =
        candidates.stream()
            .filter(node -> label.isEmpty() || node.getNodeLabels().contains(label))
            .toList();
    if (nodes.isEmpty() && !label.isEmpty()) {
      throw new YarnException("No running node has the label " + label);
    } else if (nodes.isEmpty()) {
      throw new YarnException(
          "No NodeManager is running. If one has failed to start, its log says why; Bobbin needs it on Java 17 or later.");
    }
    return nodes;
  }

  private Application submit(
      ResourceManagerClient yarn,
      Site site,
      List<String> nodes,
      Duration wait,
      Cleanup cleanup,
      Terminal terminal)
      throws Exception {
    Configuration conf = site.conf();
    ApplicationSubmissionContext submission =
        yarn.client().createApplication().getApplicationSubmissionContext();
    submission.setApplicationName("bobbin doctor");
    submission.setQueue(queue);
    StagingArea staging = cleanup.open(() -> new StagingArea(conf, submission.getApplicationId()));
    return cleanup.open(
        () -> {
          // Ship Bobbin's JARs anew, since a copy on the nodes may be the fault.
          staging.shipBobbinAnew(site.home());
          staging.shipConfiguration(site.home());
          staging.shipLibraries(site.libraries(), false, terminal);
          List<String> arguments =
              Stream.concat(
                      Stream.of(
                          Long.toString(wait.toSeconds()),
                          Long.toString(System.currentTimeMillis())),
                      nodes.stream())
                  .toList();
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

  /** Waits for the check. If it cannot run, that is the finding for all nodes. */
  private static Checkup await(
      Application application, List<String> nodes, Duration wait, Terminal terminal)
      throws IOException, YarnException, InterruptedException {
    terminal.notice("Checking the nodes with " + application.id);
    long began = System.nanoTime();
    ApplicationReport report = application.report();
    for (; !Application.isOver(report); report = application.report()) {
      Duration overdue = Duration.ofNanos(System.nanoTime() - began).minus(wait);
      if (!overdue.isNegative() && !application.hasMasterContainer(report)) {
        return notChecked(
            nodes,
            "YARN gave the check no ApplicationMaster within %d s. %s"
                .formatted(wait.toSeconds(), report.getDiagnostics().strip()),
            "Make room in the queue, or try a longer --wait or another --queue.");
      } else if (overdue.compareTo(TIME_TO_CHECK) > 0) {
        return notChecked(
            nodes, "The check has not ended.", "See the log of " + application.id + ".");
      }
      application.pause(report, "");
    }
    return report.getYarnApplicationState() == YarnApplicationState.FINISHED
        ? Json.parse(report.getDiagnostics(), Checkup.class)
        : notChecked(
            nodes,
            "The check itself could not run. " + report.getDiagnostics().strip(),
            "See the log of " + application.id + ".");
  }

  private static Checkup notChecked(List<String> nodes, String reason, String fix) {
    Finding finding = new Finding("Not checked: " + reason, fix);
    return new Checkup(
        nodes.size(),
        0,
        List.of(),
        List.of(),
        List.of(new Checkup.Entry(finding, nodes, nodes.size())));
  }
}
