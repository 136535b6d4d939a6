package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Comparator.comparing;

import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Line;
import dev.bobbin.task.TextInput;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Sorts lines by their bytes, in order across the output's parts. Arguments: the files. */
public final class Sort implements JobMain {
  private static final int SAMPLES_PER_PARTITION = 100;
  private static final int MAX_SAMPLES_PER_SPLIT = 4096;

  /** How much of a line is sampled. A prefix is as good a range bound as the whole line. */
  private static final int SAMPLE_BYTES = 256;

  /** The start of a line, and how many lines it stands for. */
  private record Sample(String start, double weight) {}

  @Override
  public void run(Job job, List<String> arguments) {
    TextInput text = job.text(arguments);
    int splits = text.partitions();
    Cache<byte[]> lines =
        job.stage("lines", splits)
            .reads(text)
            .cache(Codecs.BYTES, job.level(), task -> task.read(text).map(Line::bytes));

    int wanted = 1 + SAMPLES_PER_PARTITION * job.partitions() / Math.max(1, splits);
    int perSplit = Math.min(MAX_SAMPLES_PER_SPLIT, wanted);
    List<List<Sample>> bySplit =
        job.stage("sample", splits)
            .reads(lines)
            .collect(task -> sample(task.read(lines), perSplit, new Random(task.partition())));
    List<Sample> samples =
        bySplit.stream().flatMap(List::stream).sorted(comparing(Sample::start)).toList();
    Broadcast<List<byte[]>> bounds =
        job.broadcast(bounds(samples, job.partitions()), Codecs.list(Codecs.BYTES));

    Shuffle<byte[], Boolean> ranges = job.shuffle("ranges", Codecs.BYTES, Codecs.BOOLEAN);
    job.stage("partition", splits)
        .reads(lines, bounds)
        .writes(ranges)
        .deterministic()
        .run(
            task -> {
              List<byte[]> upper = task.read(bounds);
              ShuffleWriter<byte[], Boolean> out = task.writer(ranges);
              for (byte[] line : task.read(lines)) {
                int found = Collections.binarySearch(upper, line, Arrays::compareUnsigned);
                out.write(found >= 0 ? found : -found - 1, line, true);
              }
            });
    job.free(lines);

    job.stage("sort", job.partitions())
        .reads(ranges)
        .writesOutput()
        .run(
            task -> {
              OutputStream out = task.output();
              for (Pair<byte[], Boolean> line : task.reader(ranges).sorted()) {
                out.write(line.key());
                out.write('\n');
              }
            });
  }

  /** Reservoir sampling: every line has the same chance. */
  private static List<Sample> sample(Records<byte[]> lines, int size, Random random) {
    String[] reservoir = new String[size];
    long seen = 0;
    for (byte[] line : lines) {
      long slot = seen < size ? seen : random.nextLong(seen + 1);
      if (slot < size) {
        reservoir[(int) slot] =
            new String(line, 0, Math.min(line.length, SAMPLE_BYTES), ISO_8859_1);
      }
      seen++;
    }
    double weight = Math.max(1, (double) seen / size);
    return Arrays.stream(reservoir).limit(seen).map(start -> new Sample(start, weight)).toList();
  }

  /** Returns the upper bounds that cut sorted samples into ranges of equal weight. */
  private static List<byte[]> bounds(List<Sample> samples, int ranges) {
    double share = samples.stream().mapToDouble(Sample::weight).sum() / ranges;
    List<byte[]> bounds = new ArrayList<>();
    double below = 0;
    for (Sample sample : samples) {
      below += sample.weight();
      if (bounds.size() < ranges - 1 && below >= share * (bounds.size() + 1)) {
        bounds.add(sample.start().getBytes(ISO_8859_1));
      }
    }
    return bounds;
  }
}
