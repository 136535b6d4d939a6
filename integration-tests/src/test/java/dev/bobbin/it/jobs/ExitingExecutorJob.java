package dev.bobbin.it.jobs;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Cache;
import java.util.List;
import java.util.stream.IntStream;

/** The only executor stores blocks and map outputs that name it, and then exits. */
public final class ExitingExecutorJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    Cache<String> cache =
        job.stage("cache", 3)
            .cache(
                Codecs.STRING, StorageLevel.DISK_ONLY, task -> List.of(task.executor()).iterator());
    Shuffle<String, Integer> shuffle =
        job.shuffle("names", Codecs.STRING, Codecs.INT).withPartitions(1);
    String old =
        job.stage("store", 3)
            .reads(cache)
            .writes(shuffle)
            .collect(
                task -> {
                  task.read(cache).close();
                  task.writer(shuffle).write(task.executor(), task.partition());
                  return task.executor();
                })
            .get(0);

    job.print(
        job.stage("read", 1)
            .reads(cache, shuffle)
            .collect(
                task -> {
                  if (task.executor().equals(old)) {
                    Runtime.getRuntime().halt(7);
                  }
                  long blocks =
                      IntStream.range(0, 3)
                          .filter(partition -> task.read(cache, partition).next().equals(old))
                          .count();
                  long outputs =
                      task.read(shuffle).stream()
                          .filter(record -> record.key().equals(old))
                          .count();
                  return "a new executor reads "
                      + blocks
                      + " blocks and "
                      + outputs
                      + " map outputs of the old one";
                })
            .get(0));
  }
}
