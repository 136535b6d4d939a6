package dev.bobbin.job.internal.schedule;

import dev.bobbin.protocol.internal.ExecutorId;

/**
 * Why an executor is gone.
 *
 * @param details YARN's diagnostics, which quote the end of the container's standard error
 * @param blameless whether its tasks cannot have caused this, so that it costs them no try
 */
public record ExecutorEnd(String summary, String details, boolean blameless) {
  static final ExecutorEnd RETIRED = new ExecutorEnd("The executor was idle", "", true);

  public static ExecutorEnd nodeLost(ExecutorId executor, String details) {
    return new ExecutorEnd("Executor " + executor + " was lost with its node", details, true);
  }

  static ExecutorEnd drained(ExecutorId executor) {
    String why = " was released, because YARN is decommissioning its node";
    return new ExecutorEnd("Executor " + executor + why, "", true);
  }

  static ExecutorEnd replaced(ExecutorId executor, String reason) {
    return new ExecutorEnd("Executor " + executor + " was replaced, because " + reason, "", true);
  }

  static ExecutorEnd unresponsive(ExecutorId executor) {
    return new ExecutorEnd("Executor " + executor + " stopped answering", "", false);
  }

  public static ExecutorEnd notStarted(ExecutorId executor, String reason) {
    return new ExecutorEnd("Executor " + executor + " could not be started", reason, false);
  }

  public String text() {
    return summary + "\n" + details.strip() + "\n";
  }
}
