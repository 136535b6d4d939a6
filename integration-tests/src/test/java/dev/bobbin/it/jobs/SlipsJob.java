package dev.bobbin.it.jobs;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.job.Stage;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Cache;
import dev.bobbin.task.TextInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Makes ordinary mistakes with the API, one after another, and prints what became of each. Its
 * arguments are a text of several splits, and the nodes' stores.
 */
public final class SlipsJob implements JobMain {
  private static final int RECORDS = 100_000;

  @Override
  public void run(Job job, List<String> arguments) throws IOException {
    Shuffle<Long, Long> four = written(job, Codecs.LONG, 4);
    Cache<Long> cache =
        job.stage("numbers", 2).cache(Codecs.LONG, job.level(), task -> List.of(1L, 2L).iterator());
    TextInput text = job.text(List.of(arguments.get(0)));
    Stage one = job.stage("one", 1).reads(four, cache, text);
    attempt(job, "few for shuffle", () -> one.collect(task -> task.read(four).stream().count()));
    attempt(
        job,
        "few for maps",
        () -> one.collect(task -> task.reader(four).maps(0, 1).records().stream().count()));
    attempt(job, "few for cache", () -> one.collect(task -> task.read(cache).stream().count()));
    attempt(job, "few for text", () -> one.collect(task -> task.read(text).stream().count()));
    attempt(
        job,
        "named partitions",
        () ->
            one.collect(
                task ->
                    task.reader(four).maps(0, 1).partitions(0, 4).records().stream().count()
                        + task.read(cache, 1).stream().count()));
    attempt(
        job,
        "second pass",
        () ->
            one.collect(
                task -> {
                  Records<Long> records = task.read(cache, 0);
                  return records.stream().count() + records.stream().count();
                }));
    joins(job);
    reuse(job);
    droppedResults(job);
    caughtLosses(job, arguments.subList(1, arguments.size()));
    lossCaughtInARecipe(job, arguments.subList(1, arguments.size()));
  }

  private static void joins(Job job) {
    Shuffle<Long, Long> plain = written(job, Codecs.LONG, 1);
    Map.of(
            "unlike keys",
                Codecs.<Long, String>converted(Codecs.STRING, String::valueOf, Long::valueOf),
            "like keys", Codecs.<Long, Long>converted(Codecs.LONG, key -> key, key -> key))
        .forEach(
            (name, keys) -> {
              Shuffle<Long, Long> other = written(job, keys, 1);
              attempt(
                  job,
                  name,
                  () ->
                      job.stage("join", 1)
                          .reads(plain, other)
                          .collect(
                              task ->
                                  task.reader(plain).join(task.reader(other)).stream().count()));
            });
  }

  private static void reuse(Job job) {
    for (StorageLevel level : List.of(StorageLevel.MEMORY_ONLY, StorageLevel.MEMORY_ONLY_SER)) {
      Cache<Pair<Integer, byte[]>> cache =
          job.stage("reuse", 1)
              .cache(
                  Codecs.pair(Codecs.INT, Codecs.BYTES),
                  level,
                  task -> {
                    byte[] buffer = new byte[1];
                    return IntStream.range(0, 3)
                        .mapToObj(
                            number -> {
                              buffer[0] = (byte) number;
                              return new Pair<>(number, buffer);
                            })
                        .iterator();
                  });
      attempt(
          job,
          "reuse at " + level,
          () ->
              job.stage("sum", 1)
                  .reads(cache)
                  .collect(
                      task -> task.read(cache).stream().mapToInt(pair -> pair.value()[0]).sum()));
    }
  }

  private static void droppedResults(Job job) {
    Broadcast<Long> seven = job.broadcast(7L, Codecs.LONG);
    Stage stage = job.stage("dropped", 1);
    stage.deterministic();
    attempt(
        job, "dropped deterministic", () -> stage.reads(seven).collect(task -> task.read(seven)));
    stage.reads(seven);
    attempt(job, "dropped reads", () -> stage.deterministic().collect(task -> task.read(seven)));

    Stage base = job.stage("base", 1);
    Stage derived = base.reads(seven).deterministic();
    attempt(job, "base first", () -> base.collect(task -> 1));
    attempt(job, "derived later", () -> derived.collect(task -> task.read(seven)));

    Shuffle<Long, Long> plain = job.shuffle("sums", Codecs.LONG, Codecs.LONG).withPartitions(1);
    Shuffle<Long, Long> summed = plain.combine(Long::sum);
    attempt(job, "dropped combine", () -> job.stage("write", 1).writes(plain).collect(task -> 0));
    job.stage("write", 2).writes(summed).run(task -> task.writer(summed).write(0L, 1L));
    attempt(
        job,
        "reader without combiner",
        () -> job.stage("read", 1).reads(summed).collect(task -> task.read(plain).next().value()));
  }

  private static void caughtLosses(Job job, List<String> stores) throws IOException {
    for (boolean replaced : List.of(false, true)) {
      Shuffle<Long, Long> shuffle = written(job, Codecs.LONG, 1);
      new Damage(stores).to("shuffle_" + shuffle.id() + "_0_0.data");
      attempt(
          job,
          replaced ? "replaced loss" : "caught loss",
          () ->
              job.stage("count", 1)
                  .reads(shuffle)
                  .collect(
                      task -> {
                        long[] count = {0};
                        try {
                          task.read(shuffle).forEachRemaining(pair -> count[0]++);
                        } catch (RuntimeException e) {
                          if (replaced) {
                            throw new IOException("Bad record");
                          }
                        }
                        return count[0];
                      }));
    }
  }

  private static void lossCaughtInARecipe(Job job, List<String> stores) throws IOException {
    Shuffle<Long, Long> shuffle = written(job, Codecs.LONG, 1);
    new Damage(stores).to("shuffle_" + shuffle.id() + "_0_0.data");
    Cache<Long> keys =
        job.stage("keys", 1)
            .reads(shuffle)
            .cache(
                Codecs.LONG,
                job.level(),
                task -> {
                  List<Long> read = new ArrayList<>();
                  try {
                    task.read(shuffle).forEachRemaining(pair -> read.add(pair.key()));
                  } catch (RuntimeException e) {
                    System.err.println("Going on after " + e);
                  }
                  return read.iterator();
                });
    attempt(
        job,
        "loss caught in a recipe",
        () -> job.stage("count", 1).reads(keys).collect(task -> task.read(keys).stream().count()));
  }

  private static Shuffle<Long, Long> written(Job job, Codec<Long> keys, int partitions) {
    Shuffle<Long, Long> shuffle =
        job.shuffle("numbers", keys, Codecs.LONG).withPartitions(partitions);
    job.stage("write", 1)
        .writes(shuffle)
        .deterministic()
        .run(
            task ->
                LongStream.range(0, RECORDS).forEach(key -> task.writer(shuffle).write(key, key)));
    return shuffle;
  }

  /** Prints a name, a tab, and the results or the error. */
  static void attempt(Job job, String name, Supplier<List<?>> slip) {
    String outcome;
    try {
      outcome = slip.get().toString();
    } catch (RuntimeException e) {
      outcome = e.getMessage().replace('\n', ' ');
    }
    job.print(name + "\t" + outcome);
  }
}
