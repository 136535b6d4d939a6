package dev.bobbin.job.internal.schedule;

import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The executors and storage that the stage runner drives. Tests replace it with a simulation. */
public interface Cluster {
  /** One attempt of one task. */
  record Launch(Member executor, RunTask task) {
    /** Returns a number that no other launch of the job has. */
    public long number() {
      return task.getLaunch();
    }
  }

  /** The end of a launch. If its executor died, the outcome is a failure. */
  record Ended(Launch launch, TaskOutcome outcome, Source source) {}

  /** Where an outcome comes from. */
  enum Source {
    /** The executor has answered. */
    TASK,
    /** The executor has died, perhaps of this task. */
    DEATH,
    /** The executor was taken away, as by preemption, which says nothing about the task. */
    WITHDRAWAL
  }

  long nanoTime();

  /** Returns the executors that take tasks now. */
  List<Member> executors();

  /** Sets how many upcoming tasks have their input on each host, so that executors start there. */
  void prefer(Map<String, Integer> tasksByHost);

  /** Sets how many tasks are waiting or running, so that enough executors are requested. */
  void want(int tasks);

  /** Starts a task, unless its executor has just left. Each launch ends exactly once. */
  boolean launch(Launch launch);

  /** Interrupts a task. Its launch ends when its thread does, which may be never. */
  void cancel(Launch launch);

  /** Waits until no cancelled task can store a cached block or create a file any more. */
  void awaitCancelled();

  /** Returns whether there are several nodes on which the job may have executors. */
  boolean hasSeveralNodes();

  /**
   * Requests one more executor, even beyond the job's limit, and on another node if there is one.
   * Returns false if the job already exceeds its limit.
   */
  boolean addSpare(NodeId node);

  /** Gives an executor no more tasks, and replaces it once only cancelled ones are left on it. */
  void replace(Member executor, String reason);

  /** Replaces a node's executors with new ones elsewhere. The node still serves its blocks. */
  void exclude(NodeId node, String reason);

  /** Waits for a launch to end. Returns empty on a timeout, or when executors come or go. */
  Optional<Ended> await(Duration time);

  /** Removes a group's blocks everywhere, and from the master's tables. */
  void remove(BlockGroup group);

  /** Deletes the output of a map attempt that is not used. */
  void discard(StoredOutput output);
}
