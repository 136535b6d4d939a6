package dev.bobbin.job.internal.yarn;

import org.apache.hadoop.yarn.api.records.ContainerExitStatus;

/**
 * Why an executor is gone.
 *
 * @param details YARN's diagnostics, which quote the end of the container's standard error
 * @param blameless whether its tasks had no part in it
 */
record ExecutorEnd(String summary, String details, boolean blameless) {
  static final ExecutorEnd RETIRED = new ExecutorEnd("The executor was idle", "", true);

  private static final int SIGKILL_STATUS = 128 + 9;

  static ExecutorEnd nodeLost(String container, String details) {
    return new ExecutorEnd("Executor " + container + " was lost with its node", details, true);
  }

  static ExecutorEnd drained(String container) {
    return new ExecutorEnd(
        "Executor " + container + " was released, because YARN is decommissioning its node",
        "",
        true);
  }

  static ExecutorEnd replaced(String container, String reason) {
    return new ExecutorEnd("Executor " + container + " was replaced, because " + reason, "", true);
  }

  static ExecutorEnd silence(String container) {
    return new ExecutorEnd("Executor " + container + " stopped answering", "", false);
  }

  static ExecutorEnd notStarted(String container, String reason) {
    return new ExecutorEnd("Executor " + container + " could not be started", reason, false);
  }

  static ExecutorEnd of(String container, int exitStatus, String diagnostics) {
    String executor = "Executor " + container;
    return switch (exitStatus) {
      case ContainerExitStatus.PREEMPTED ->
          new ExecutorEnd(executor + " was preempted", diagnostics, true);
      case ContainerExitStatus.ABORTED, ContainerExitStatus.DISKS_FAILED ->
          nodeLost(container, diagnostics);
      case ContainerExitStatus.KILLED_EXCEEDED_PMEM ->
          new ExecutorEnd(
              executor + " was killed by YARN for using more than --executor-memory",
              diagnostics,
              false);
      case ContainerExitStatus.KILLED_EXCEEDED_VMEM ->
          new ExecutorEnd(
              executor
                  + " was killed by YARN's virtual-memory check. Raise --executor-memory, or start fewer threads and processes in tasks",
              diagnostics,
              false);
      case SIGKILL_STATUS ->
          new ExecutorEnd(
              executor
                  + " ended with exit status 137: it was killed, by a user or by the kernel for using more than --executor-memory",
              diagnostics,
              false);
      default ->
          new ExecutorEnd(executor + " ended with exit status " + exitStatus, diagnostics, false);
    };
  }

  String text() {
    return summary + "\n" + details.strip() + "\n";
  }
}
