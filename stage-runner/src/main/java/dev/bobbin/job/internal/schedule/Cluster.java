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

/** What the stage runner acts on. It is the seam at which a simulation stands in for YARN. */
public interface Cluster {
  /** One attempt of one task. */
  record Launch(Member executor, RunTask task) {
    /** Returns a number that no other launch of the job has. */
    public long number() {
      return task.getLaunch();
    }
  }

  /** The end of a launch. An executor's death is a failure too. */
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

  /** Says how many of the coming tasks have their data on each host, so that executors go there. */
  void prefer(Map<String, Integer> tasksByHost);

  /** Says how many tasks are waiting or running, so that there are executors for them. */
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
   * Asks for one more executor, even beyond the job's limit, on another node than this one if there
   * are several. Returns false if the job is beyond its limit already.
   */
  boolean addSpare(NodeId node);

  /** Gives an executor no more tasks, and exchanges it once only cancelled ones are left on it. */
  void replace(Member executor, String reason);

  /** Replaces a node's executors by some elsewhere. It still serves its blocks. */
  void exclude(NodeId node, String reason);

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
