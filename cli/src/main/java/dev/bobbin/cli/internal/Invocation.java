package dev.bobbin.cli.internal;

import java.io.IOException;
import org.apache.log4j.ConsoleAppender;
import org.apache.log4j.Level;
import org.apache.log4j.LogManager;
import org.apache.log4j.PatternLayout;
import picocli.CommandLine.ExitCode;

/** What surrounds the work of every command: the log, the clean-up, errors and the exit status. */
final class Invocation {
  /** What a shell reports for a program that wrote to a closed pipe. */
  private static final int BROKEN_PIPE = 141;

  /** Checks what can be checked without a cluster. If it throws, the command is refused. */
  interface Checks {
    Work pass(Terminal terminal) throws IOException;
  }

  /** Returns the exit status. */
  interface Work {
    int run(Cleanup cleanup) throws Exception;
  }

  private Invocation() {}

  /** Runs the one command of this process. */
  static int execute(CommonOptions options, Checks checks) {
    LogManager.getRootLogger().setLevel(options.verbose ? Level.INFO : Level.OFF);
    LogManager.getRootLogger()
        .addAppender(
            new ConsoleAppender(
                new PatternLayout("%d{ABSOLUTE} %-5p %c{1}: %m%n"), ConsoleAppender.SYSTEM_ERR));
    return execute(Terminal.ofThisProcess(), checks);
  }

  static int execute(Terminal terminal, Checks checks) {
    Work work;
    try {
      work = checks.pass(terminal);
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
