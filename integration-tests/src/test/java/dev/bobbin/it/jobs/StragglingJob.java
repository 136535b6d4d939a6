package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.job.Stage;
import dev.bobbin.task.Cache;
import java.util.List;
import java.util.concurrent.Semaphore;

/**
 * Has a cache's recipe hang, deaf to interrupts, at its first attempt in each of as many stages as
 * its argument says. The last of them writes the output.
 */
public final class StragglingJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    int stages = Integer.parseInt(arguments.get(0));
    for (int number = 1; number <= stages; number++) {
      Cache<Integer> cache =
          job.stage("hangs", 4)
              .cache(
                  Codecs.INT,
                  StorageLevel.DISK_ONLY,
                  task -> {
                    if (task.partition() == 3 && task.attempt() == 0) {
                      new Semaphore(0).acquireUninterruptibly();
                    }
                    return List.of(task.partition()).iterator();
                  });
      Stage stage = job.stage("read", 4).reads(cache);
      if (number < stages) {
        job.print(
            "attempts " + stage.collect(task -> task.read(cache).next() + ":" + task.attempt()));
      } else {
        stage
            .writesOutput()
            .run(
                task ->
                    task.output()
                        .write(
                            (task.read(cache).next() + ":" + task.attempt() + "\n")
                                .getBytes(UTF_8)));
      }
    }
  }
}
