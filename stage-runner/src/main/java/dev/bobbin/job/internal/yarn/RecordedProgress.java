package dev.bobbin.job.internal.yarn;

import dev.bobbin.job.internal.schedule.Progress;
import dev.bobbin.master.internal.JobHistory;
import java.time.Duration;

/** Shows the stages' progress on the storage page too. */
record RecordedProgress(JobHistory history, Progress terminal) implements Progress {
  @Override
  public void tasksDone(String stage, int done, int tasks, Duration elapsed) {
    history.tasksDone(stage, done, tasks, elapsed);
    terminal.tasksDone(stage, done, tasks, elapsed);
  }

  @Override
  public void notice(String text) {
    terminal.notice(text);
  }
}
