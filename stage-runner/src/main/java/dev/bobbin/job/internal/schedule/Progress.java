package dev.bobbin.job.internal.schedule;

import java.time.Duration;

/** Receives a job's progress. */
public interface Progress {
  /** Called when a stage's tasks start to run, and after each that succeeds. */
  void tasksDone(String stage, int done, int tasks, Duration elapsed);

  /** Reports a problem that the job is working around. */
  void notice(String text);
}
