package dev.bobbin.job.internal.schedule;

import java.time.Duration;

/** Hears how a job is getting on. */
public interface Progress {
  /** Called when a stage's tasks start to run, and after each that succeeds. */
  void tasksDone(String stage, int done, int tasks, Duration elapsed);

  /** Something that went wrong and is being mended. */
  void notice(String text);
}
