package dev.bobbin.examples.guide;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Cache;
import dev.bobbin.task.TextInput;
import java.util.IntSummaryStatistics;
import java.util.List;

/** Counts the lines of each length, among those that are longer than the mean. */
public final class LineLengths implements JobMain {
  @Override
  public void run(Job job, List<String> paths) {
    TextInput text = job.text(paths);
    Cache<Integer> lengths =
        job.stage("lengths", text.partitions())
            .reads(text)
            .cache(
                Codecs.INT, job.level(), task -> task.read(text).map(line -> line.bytes().length));

    List<long[]> totals =
        job.stage("mean", lengths.partitions())
            .reads(lengths)
            .collect(
                task -> {
                  IntSummaryStatistics seen =
                      task.read(lengths).stream().mapToInt(n -> n).summaryStatistics();
                  return new long[] {seen.getSum(), seen.getCount()};
                });
    double bytes = totals.stream().mapToLong(total -> total[0]).sum();
    Broadcast<Double> mean =
        job.broadcast(bytes / totals.stream().mapToLong(total -> total[1]).sum(), Codecs.DOUBLE);

    Shuffle<Integer, Long> counts =
        job.shuffle("counts", Codecs.INT, Codecs.LONG).combine(Long::sum);
    job.stage("count", lengths.partitions())
        .reads(lengths, mean)
        .writes(counts)
        .deterministic()
        .run(
            task -> {
              for (int length : task.read(lengths)) {
                if (length > task.read(mean)) {
                  task.writer(counts).write(length, 1L);
                }
              }
            });
    job.free(lengths);

    job.stage("write", counts.partitions())
        .reads(counts)
        .writesOutput()
        .run(
            task -> {
              for (Pair<Integer, Long> count : task.reader(counts).sorted()) {
                task.output().write((count.key() + "\t" + count.value() + "\n").getBytes(UTF_8));
              }
            });
  }
}
