package dev.bobbin.job.internal.yarn;

import dev.bobbin.job.internal.schedule.ExecutorEnd;
import dev.bobbin.protocol.internal.ExecutorId;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;

/** Explains the exit statuses that YARN reports for containers. */
final class ExitStatuses {
  private static final int SIGKILL_STATUS = 128 + 9;

  private ExitStatuses() {}

  static ExecutorEnd explain(ExecutorId id, int exitStatus, String diagnostics) {
    String executor = "Executor " + id;
    return switch (exitStatus) {
      case ContainerExitStatus.PREEMPTED ->
          new ExecutorEnd(executor + " was preempted", diagnostics, true);
      case ContainerExitStatus.ABORTED, ContainerExitStatus.DISKS_FAILED ->
          ExecutorEnd.nodeLost(id, diagnostics);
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
}
