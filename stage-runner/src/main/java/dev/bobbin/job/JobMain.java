package dev.bobbin.job;

import java.util.List;

/**
 * The class that {@code bobbin submit --class} names. It needs a public constructor without
 * parameters.
 */
@FunctionalInterface
public interface JobMain {
  /** Drives the job, inside the ApplicationMaster. The job succeeds if this returns. */
  void run(Job job, List<String> arguments) throws Exception;
}
