package com.example;

import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import java.util.List;

/** Prints the first squares, each computed by a task of its own. */
public final class Squares implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    job.stage("square", Integer.parseInt(arguments.get(0)))
        .collect(task -> task.partition() * task.partition())
        .forEach(square -> job.print(square.toString()));
  }
}
