package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Shuffle;
import java.time.DayOfWeek;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Shuffles keys whose {@code hashCode} differs from one JVM to the next. */
public final class IdentityKeysJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    ExecutorWait.awaitExecutors(job, 2);
    Shuffle<byte[], String> byBytes = job.shuffle("bytes", Codecs.BYTES, Codecs.STRING);
    Shuffle<DayOfWeek, String> byEnum = job.shuffle("enums", Codecs.kryo(), Codecs.STRING);
    job.stage("write", 6)
        .writes(byBytes, byEnum)
        .run(
            task -> {
              for (DayOfWeek day : DayOfWeek.values()) {
                task.writer(byBytes).write(day.name().getBytes(UTF_8), task.executor());
                task.writer(byEnum).write(day, task.executor());
              }
            });
    job.stage("group", job.partitions())
        .reads(byBytes, byEnum)
        .collect(
            task ->
                Stream.concat(
                        task.reader(byBytes).grouped().stream()
                            .map(
                                group ->
                                    describe(
                                        "bytes " + new String(group.key(), UTF_8), group.value())),
                        task.reader(byEnum).grouped().stream()
                            .map(group -> describe("enum " + group.key(), group.value())))
                    .toList())
        .forEach(lines -> lines.forEach(job::print));
  }

  private static String describe(String key, Iterator<String> executors) {
    List<String> values = new ArrayList<>();
    executors.forEachRemaining(values::add);
    return key + ": " + values.size() + " values from " + Set.copyOf(values).size() + " executors";
  }
}
