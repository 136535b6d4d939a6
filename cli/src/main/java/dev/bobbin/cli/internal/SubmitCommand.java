package dev.bobbin.cli.internal;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Submits a job from a user's own JAR. */
@Command(
    name = "submit",
    customSynopsis = "bobbin submit JAR --class=NAME [OPTIONS] [-- ARGS...]",
    description = "Run a job of your own.")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class SubmitCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "JAR", description = "The job's JAR, on this machine.")
  Path jar;

  @Parameters(index = "1..*", paramLabel = "ARGS", description = "Passed to the job as they are.")
  List<String> arguments = new ArrayList<>();

  @Option(
      names = "--class",
      required = true,
      paramLabel = "NAME",
      description = "The class that implements dev.bobbin.job.JobMain.")
  String mainClass;

  @Mixin JobOptions options;

  @Override
  public Integer call() {
    return JobRun.execute(options, home -> spec());
  }

  JobSpec spec() {
    return new JobSpec(jar, mainClass, arguments, List.of());
  }
}
