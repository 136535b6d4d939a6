package dev.bobbin.cli.internal;

import java.io.OutputStream;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;

/** Does what {@code bobbin submit} does, from inside a JVM that has a cluster, such as a test's. */
public final class InProcessJob {
  private InProcessJob() {}

  /** Runs a job, and returns its counters if it succeeds. A failure is printed to {@code err}. */
  public static Optional<Map<String, Long>> run(
      Home home, Configuration cluster, String[] arguments, OutputStream out, PrintStream err) {
    Map<String, Long> counters = new HashMap<>();
    Invocation.Checks checks =
        terminal -> {
          SubmitCommand command = new SubmitCommand();
          new CommandLine(command).setExpandAtFiles(false).parseArgs(arguments);
          Site site = new Site(home, cluster, SiteLibraries.NONE, false);
          CheckedJob job = new CheckedJob(site, command.spec(), command.options, terminal);
          return cleanup ->
              new JobRun(job, terminal, cleanup)
                  .run(
                      ApplicationReport::getOriginalTrackingUrl,
                      end -> counters.putAll(end.counters()));
        };
    ClassLoader original = Thread.currentThread().getContextClassLoader();
    try {
      int status = Invocation.execute(new Terminal(out, err, false), checks);
      return status == ExitCode.OK ? Optional.of(counters) : Optional.empty();
    } finally {
      // The checks install a context class loader that has the job's JARs.
      Thread.currentThread().setContextClassLoader(original);
    }
  }
}
