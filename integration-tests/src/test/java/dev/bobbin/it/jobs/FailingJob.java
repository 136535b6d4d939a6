package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import java.util.List;

/** Writes two parts. The second task fails, after writing, as many times as the argument says. */
public final class FailingJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    int failures = Integer.parseInt(arguments.get(0));
    job.stage("write", 2)
        .writesOutput()
        .run(
            task -> {
              task.output()
                  .write(
                      ("task " + task.partition() + ", attempt " + task.attempt() + "\n")
                          .getBytes(UTF_8));
              if (task.partition() == 1 && task.attempt() < failures) {
                throw new IllegalStateException("attempt " + task.attempt() + " gives up");
              }
            });
  }
}
