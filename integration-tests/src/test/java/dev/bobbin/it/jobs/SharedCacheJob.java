package dev.bobbin.it.jobs;

import static java.util.stream.Collectors.toSet;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.task.Cache;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Every task reads every partition of a cache whose records say who computed them, and in which
 * computation.
 */
public final class SharedCacheJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    ExecutorWait.awaitExecutors(job, 2);
    Cache<Pair<String, String>> cache =
        job.stage("cache", 4)
            .cache(
                Codecs.pair(Codecs.STRING, Codecs.STRING),
                StorageLevel.MEMORY_ONLY,
                task ->
                    List.of(new Pair<>(task.executor(), UUID.randomUUID().toString())).iterator());
    Set<Pair<String, String>> computations =
        new HashSet<>(job.stage("fill", 4).reads(cache).collect(task -> task.read(cache).next()));
    List<Pair<String, List<Pair<String, String>>>> reads =
        job.stage("read", 4)
            .reads(cache)
            .collect(
                task ->
                    new Pair<>(
                        task.executor(),
                        IntStream.range(0, 4)
                            .mapToObj(partition -> task.read(cache, partition).next())
                            .toList()));
    reads.forEach(read -> computations.addAll(read.value()));
    Set<String> readers = reads.stream().map(Pair::key).collect(toSet());
    job.print("executors " + readers.size());
    job.print("computations " + computations.size());
    job.print(
        "read from another executor "
            + reads.stream()
                .flatMap(
                    read ->
                        read.value().stream()
                            .filter(record -> !record.key().equals(read.key()))
                            .map(record -> record.value()))
                .distinct()
                .count());
  }
}
