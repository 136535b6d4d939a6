package dev.bobbin.job.internal.schedule;

import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the stage runner acts on. It is the seam at which a simulation stands in for YARN. */
public interface Cluster {
  /** One attempt of one task. */
  record Launch(Member executor, RunTask task) {}

  /**
   * The end of a launch. An executor's death is a failure too.
   *
   * @param blameless whether the failure says nothing about the task, as with preemption
   */
  record Ended(Launch launch, TaskOutcome outcome, boolean blameless) {}

  long nanoTime();

  /** Returns the executors that take tasks now. */
  List<Member> executors();

  /** Says how many of the coming tasks have their data on each host, so that executors go there. */
  void prefer(Map<String, Integer> tasksByHost);

  /** Says how many tasks are waiting or running, so that there are executors for them. */
  void want(int tasks);

  /** Starts a task, unless its executor has just left. Each launch ends exactly once. */
  boolean launch(Launch launch);

  /** Interrupts the tasks that are running. Nothing more is heard of them. */
  void cancelAll();

  /**
   * Waits for a launch to end. It returns nothing when the time is up or the executors have
   * changed.
   */
  Optional<Ended> await(Duration time);

  /** Removes a group's blocks everywhere, and from the master's tables. */
  void remove(BlockGroup group);

  /** Deletes a map output that another has displaced. */
  void discard(StoredOutput output);
}
