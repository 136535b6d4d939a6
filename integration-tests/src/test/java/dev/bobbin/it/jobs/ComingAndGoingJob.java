package dev.bobbin.it.jobs;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.StorageStatus;
import dev.bobbin.task.Cache;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Fills two caches, waits until its idle executors have been given back, and reads the caches with
 * new ones.
 */
public final class ComingAndGoingJob implements JobMain {
  private static final int PARTITIONS = 4;
  private static final ThreadLocal<Boolean> COMPUTED = new ThreadLocal<>();

  @Override
  public void run(Job job, List<String> arguments) {
    Cache<String> lasting = cache(job, StorageLevel.MEMORY_AND_DISK);
    Cache<String> fleeting = cache(job, StorageLevel.MEMORY_ONLY);
    kept(job, lasting);
    kept(job, fleeting);
    while (job.status().memory().size() > 1) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(50));
    }
    job.print("on disk " + blocksOnDisk(job));
    job.print("kept " + kept(job, lasting));
    job.print("kept " + kept(job, fleeting));
    job.free(lasting);
    job.print("on disk " + blocksOnDisk(job));

    Shuffle<Integer, Long> skewed =
        job.shuffle("skewed", Codecs.INT, Codecs.LONG).withPartitions(3);
    job.stage("skew", 2).writes(skewed).run(task -> task.writer(skewed).write(1, 0, 0L));
    job.print("bytes " + Arrays.toString(job.partitionBytes(skewed)));
  }

  private static Cache<String> cache(Job job, StorageLevel level) {
    return job.stage(level.name(), PARTITIONS)
        .cache(
            Codecs.STRING,
            level,
            task -> {
              COMPUTED.set(true);
              return List.of("record").iterator();
            });
  }

  /** Returns how many partitions could be read without being computed. */
  private static long kept(Job job, Cache<String> cache) {
    List<Boolean> computed =
        job.stage("read", PARTITIONS)
            .reads(cache)
            .collect(
                task -> {
                  COMPUTED.set(false);
                  task.read(cache).next();
                  return COMPUTED.get();
                });
    return Collections.frequency(computed, false);
  }

  private static long blocksOnDisk(Job job) {
    return job.status().disk().values().stream().mapToLong(StorageStatus.Holdings::blocks).sum();
  }
}
