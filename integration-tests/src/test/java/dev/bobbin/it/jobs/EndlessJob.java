package dev.bobbin.it.jobs;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.task.Cache;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Stores a block, says so, and starts an output stage that never ends. */
public final class EndlessJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    Cache<String> cache =
        job.stage("cache", 1)
            .cache(Codecs.STRING, StorageLevel.DISK_ONLY, task -> List.of("block").iterator());
    job.stage("store", 1).reads(cache).run(task -> task.read(cache));
    job.print("running");
    job.stage("wait", 2).writesOutput().run(task -> new CountDownLatch(1).await());
  }
}
