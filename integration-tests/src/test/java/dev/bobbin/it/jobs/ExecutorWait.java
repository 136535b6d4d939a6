package dev.bobbin.it.jobs;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.job.Job;
import dev.bobbin.task.TaskContext;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** On a slow machine, a job's first stage may start before its last executor has. */
final class ExecutorWait {
  private ExecutorWait() {}

  /** Returns once this many executors take tasks. */
  static void awaitExecutors(Job job, int count) {
    while (Set.copyOf(job.stage("gather", count).collect(TaskContext::executor)).size() < count) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(100));
    }
  }
}
