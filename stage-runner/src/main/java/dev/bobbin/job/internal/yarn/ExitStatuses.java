package dev.bobbin.job.internal.yarn;

import dev.bobbin.job.internal.schedule.ExecutorEnd;
import dev.bobbin.protocol.internal.ExecutorId;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;

/** Explains the exit statuses that YARN reports for containers. */
final class ExitStatuses {
  private static final int SIGKILL_STATUS = 128 + 9;

  private ExitStatuses() {}

  static ExecutorEnd explain(ExecutorId id, int exitStatus, String diagnostics) {
    if (exitStatus == ContainerExitStatus.ABORTED
        || exitStatus == ContainerExitStatus.DISKS_FAILED) {
      return ExecutorEnd.nodeLost(id, diagnostics);
    }
    String what =
        switch (exitStatus) {
          case ContainerExitStatus.PREEMPTED -> "was preempted";
          case ContainerExitStatus.KILLED_EXCEEDED_PMEM ->
              "was killed by YARN for using more than --executor-memory";
          case ContainerExitStatus.KILLED_EXCEEDED_VMEM ->
              "was killed by YARN's virtual-memory check. Raise --executor-memory, or start fewer threads and processes in tasks";
          case SIGKILL_STATUS ->
              "ended with exit status 137: it was killed, by a user or by the kernel for using more than --executor-memory";
          default -> "ended with exit status " + exitStatus;
        };
    boolean blameless = exitStatus == ContainerExitStatus.PREEMPTED;
    return new ExecutorEnd("Executor " + id + " " + what, diagnostics, blameless);
  }
}
