package dev.bobbin.it.jobs;

import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import java.io.IOException;
import java.util.List;

/** Has every task fail on the node of its first executor, as on a full disk. */
public final class BadNodeJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    String bad = job.stage("look", 1).collect(task -> node()).get(0);
    for (String name : List.of("first", "second")) {
      List<Integer> attempts =
          job.stage(name, 20)
              .collect(
                  task -> {
                    if (node().equals(bad)) {
                      throw new IOException("No space left on device");
                    }
                    return task.attempt();
                  });
      job.print(name + " stage retried: " + attempts.stream().anyMatch(attempt -> attempt > 0));
    }
  }

  private static String node() {
    return System.getenv("NM_HOST") + ":" + System.getenv("NM_PORT");
  }
}
