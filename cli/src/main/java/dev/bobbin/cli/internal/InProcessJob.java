package dev.bobbin.cli.internal;

import static java.util.Objects.requireNonNullElse;

import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;

/** What {@code bobbin submit} does, for a caller that has a cluster and is no command line. */
public final class InProcessJob {
  private InProcessJob() {}

  /** Returns the job's counters if it has succeeded. Any failure is told on {@code err}. */
  public static Optional<Map<String, Long>> run(
      Home home, Configuration cluster, List<String> arguments, OutputStream out, PrintStream err) {
    ClassLoader callers = Thread.currentThread().getContextClassLoader();
    try {
      return submit(home, cluster, arguments, out, err);
    } finally {
      // The checks replace it with one that has the job's JARs.
      Thread.currentThread().setContextClassLoader(callers);
    }
  }

  private static Optional<Map<String, Long>> submit(
      Home home, Configuration cluster, List<String> arguments, OutputStream out, PrintStream err) {
    AtomicReference<Map<String, Long>> counters = new AtomicReference<>();
    int status =
        Invocation.execute(
            new Terminal(out, err, false),
            terminal -> {
              SubmitCommand command = new SubmitCommand();
              new CommandLine(command)
                  .setExpandAtFiles(false)
                  .parseArgs(arguments.toArray(String[]::new));
              CheckedJob job =
                  CheckedJob.of(
                      new Site(home, cluster, SiteLibraries.NONE, false),
                      command.spec(),
                      command.options,
                      terminal);
              return cleanup ->
                  new JobRun(job, terminal, cleanup)
                      .run(
                          ApplicationReport::getOriginalTrackingUrl,
                          end -> counters.set(end.counters()));
            });
    return status == ExitCode.OK
        ? Optional.of(requireNonNullElse(counters.get(), Map.of()))
        : Optional.empty();
  }
}
