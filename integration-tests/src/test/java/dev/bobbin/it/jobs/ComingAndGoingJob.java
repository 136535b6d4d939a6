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
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/**
 * Fills two caches, waits until its idle executors have been given back, and reads the caches with
 * new ones.
 */
public final class ComingAndGoingJob implements JobMain {
  private static final int PARTITIONS = 4;

  @Override
  public void run(Job job, List<String> arguments) {
    Cache<String> lasting = cache(job, StorageLevel.MEMORY_AND_DISK);
    Cache<String> fleeting = cache(job, StorageLevel.MEMORY_ONLY);
    Set<String> first = new HashSet<>();
    first.addAll(makers(job, lasting));
    first.addAll(makers(job, fleeting));
    while (job.status().memory().size() > 1) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(50));
    }
    job.print("on disk " + blocksOnDisk(job));
    job.print("kept " + makers(job, lasting).stream().filter(first::contains).count());
    job.print("kept " + makers(job, fleeting).stream().filter(first::contains).count());
    job.free(lasting);
    job.print("on disk " + blocksOnDisk(job));

    Shuffle<Integer, Long> skewed =
        job.shuffle("skewed", Codecs.INT, Codecs.LONG).withPartitions(3);
    job.stage("skew", 2).writes(skewed).run(task -> task.writer(skewed).write(1, 0, 0L));
    job.print("bytes " + Arrays.toString(job.partitionBytes(skewed)));
  }

  private static Cache<String> cache(Job job, StorageLevel level) {
    return job.stage(level.name(), PARTITIONS)
        .cache(Codecs.STRING, level, task -> List.of(task.executor()).iterator());
  }

  private static List<String> makers(Job job, Cache<String> cache) {
    return job.stage("read", PARTITIONS).reads(cache).collect(task -> task.read(cache).next());
  }

  private static long blocksOnDisk(Job job) {
    return job.status().disk().values().stream().mapToLong(StorageStatus.Holdings::blocks).sum();
  }
}
