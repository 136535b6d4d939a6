package dev.bobbin.cli.internal;

import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The root of the command line. */
@Command(
    name = "bobbin",
    subcommands = {RunCommand.class, SubmitCommand.class},
    synopsisSubcommandLabel = "COMMAND",
    description = "Runs jobs on YARN, with Bobbin's cache, shuffle and broadcast.",
    footer =
        "%nWith HADOOP_CONF_DIR set, jobs go to that cluster. Without it, they run on an embedded one.")
public final class BobbinCommand {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private BobbinCommand() {}

  public static CommandLine commandLine() {
    return new CommandLine(new BobbinCommand())
        // A file's name may start with an @.
        .setExpandAtFiles(false)
        .setUsageHelpLongOptionsMaxWidth(24)
        .setParameterExceptionHandler(
            (problem, args) -> {
              CommandLine command = problem.getCommandLine();
              command.getErr().println("bobbin: " + problem.getMessage());
              CommandLine.UnmatchedArgumentException.printSuggestions(problem, command.getErr());
              command
                  .getErr()
                  .println("Try '" + command.getCommandSpec().qualifiedName() + " --help'.");
              return CommandLine.ExitCode.USAGE;
            });
  }
}
