package dev.bobbin.task;

import java.io.Serializable;

/**
 * The code that a stage runs for each partition, with a small result for the driver. It is
 * serialized with all that it captures, and may run more than once.
 */
@FunctionalInterface
public interface Task<R> extends Serializable {

  /** Does one partition's work. The result is not null. */
  R run(TaskContext task) throws Exception;

  /** A task without a result. */
  @FunctionalInterface
  interface Action extends Serializable {
    /** Does one partition's work. */
    void run(TaskContext task) throws Exception;
  }
}
