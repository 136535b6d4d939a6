package dev.bobbin.cli;

import dev.bobbin.cli.internal.BobbinCommand;
import java.io.File;
import java.util.Optional;

/** The entry point of {@code bin/bobbin}. */
public final class Main {
  private Main() {}

  /** Runs a command, and exits with 0 on success, 1 if the job failed, and 2 if it was refused. */
  public static void main(String[] args) {
    // The JVM writes this list from its start, whatever becomes of the command.
    Optional.ofNullable(System.getProperty("bobbin.class-list"))
        .ifPresent(list -> new File(list).deleteOnExit());
    System.exit(BobbinCommand.commandLine().execute(args));
  }
}
