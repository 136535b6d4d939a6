package dev.bobbin.cli.internal;

import java.io.IOException;
import org.apache.log4j.ConsoleAppender;
import org.apache.log4j.Level;
import org.apache.log4j.LogManager;
import org.apache.log4j.PatternLayout;
import picocli.CommandLine.ExitCode;

/** Runs a command: sets up logging, cleans up, prints errors and picks the exit status. */
final class Invocation {
  /** The exit status that a shell reports for a program that wrote to a closed pipe. */
  private static final int BROKEN_PIPE = 141;

  /** A command's checks that need no cluster. If they throw, it exits with a usage error. */
  interface Checks {
    Work run(Terminal terminal) throws IOException;
  }

  /** A command's work once its checks have passed, which returns the exit status. */
  interface Work {
    int run(Cleanup cleanup) throws Exception;
  }

  private Invocation() {}

  /** Sets up this process's logging, and runs a command on its standard streams. */
  static int execute(CommonOptions options, Checks checks) {
    LogManager.getRootLogger().setLevel(options.verbose ? Level.INFO : Level.OFF);
    PatternLayout layout = new PatternLayout("%d{ABSOLUTE} %-5p %c{1}: %m%n");
    LogManager.getRootLogger().addAppender(new ConsoleAppender(layout, ConsoleAppender.SYSTEM_ERR));
    return execute(Terminal.ofThisProcess(), checks);
  }

  static int execute(Terminal terminal, Checks checks) {
    Work work;
    try {
      work = checks.run(terminal);
    } catch (IOException | RuntimeException e) {
      terminal.error(e);
      return ExitCode.USAGE;
    }
    Cleanup cleanup = new Cleanup(terminal);
    try (cleanup) {
      return work.run(cleanup);
    } catch (Exception e) {
      if (terminal.isOutputClosed()) {
        return BROKEN_PIPE;
      } else if (!cleanup.wasSignalled()) {
        terminal.error(e);
      }
      return ExitCode.SOFTWARE;
    }
  }
}
