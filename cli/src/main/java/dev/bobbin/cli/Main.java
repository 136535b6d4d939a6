package dev.bobbin.cli;

import dev.bobbin.cli.internal.BobbinCommand;

/** The entry point of {@code bin/bobbin}. */
public final class Main {
  private Main() {}

  /** Runs a command, and exits with 0 on success, 1 if the job failed, and 2 if it was refused. */
  public static void main(String[] args) {
    System.exit(BobbinCommand.commandLine().execute(args));
  }
}
