package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Cache;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Damages data whose recipe gives other records, or the same in another order, and prints what
 * became of the next read. Its arguments are the nodes' stores.
 */
public final class GenerationsJob implements JobMain {
  private static final int RECORDS = 1000;
  private static final int ROUNDS = 600;

  @Override
  public void run(Job job, List<String> stores) throws IOException {
    Damage damage = new Damage(stores);
    anotherOrder(job, damage);
    randomCache(job, damage, "seen");
    randomCache(job, damage, "unseen");
    randomShuffle(job, damage);
    neverStored(job);
    longChain(job, damage);
    largeClosures(job);
  }

  private static void anotherOrder(Job job, Damage damage) throws IOException {
    Cache<Pair<List<Double>, Double>> cache =
        job.stage("shuffled", 1)
            .cache(
                Codecs.kryo(),
                StorageLevel.DISK_ONLY,
                task -> {
                  List<Pair<List<Double>, Double>> records = new ArrayList<>();
                  for (int record = 1; record <= RECORDS; record++) {
                    List<Double> terms = new ArrayList<>(List.of(0.1, 0.2, 0.3, 1.0 / record));
                    Collections.shuffle(terms);
                    records.add(new Pair<>(terms, terms.stream().reduce(0.0, Double::sum)));
                  }
                  Collections.shuffle(records);
                  return records.iterator();
                });
    Supplier<List<?>> count =
        () -> job.stage("count", 1).reads(cache).collect(task -> task.read(cache).stream().count());
    List<?> unused = count.get();
    damage.to("rdd_" + cache.id() + "_0");
    SlipsJob.attempt(job, "another order", count);
  }

  private static void randomCache(Job job, Damage damage, String kind) throws IOException {
    Cache<Long> ids =
        job.stage("ids", 2)
            .cache(
                Codecs.LONG,
                StorageLevel.DISK_ONLY,
                task -> new Random().longs(RECORDS).iterator());
    Shuffle<Long, Boolean> copy =
        job.shuffle("copy", Codecs.LONG, Codecs.BOOLEAN).withPartitions(2);
    job.stage("copy", 2)
        .reads(ids)
        .writes(copy)
        .deterministic()
        .run(
            task ->
                task.read(ids).forEach(id -> task.writer(copy).write(task.partition(), id, true)));
    Supplier<List<?>> matches =
        () ->
            job.stage("match", 2)
                .reads(ids, copy)
                .collect(
                    task -> {
                      Set<Long> own = task.read(ids).stream().collect(toSet());
                      return task.read(copy).stream()
                          .filter(pair -> own.contains(pair.key()))
                          .count();
                    });
    if (kind.equals("seen")) {
      List<?> unused = matches.get();
    }
    damage.to("rdd_" + ids.id() + "_1");
    SlipsJob.attempt(job, kind + " random cache", matches);
  }

  private static void randomShuffle(Job job, Damage damage) throws IOException {
    Shuffle<Integer, Double> draws =
        job.shuffle("draws", Codecs.INT, Codecs.DOUBLE).withPartitions(1);
    job.stage("draw", 1)
        .writes(draws)
        .collect(
            task -> {
              double[] numbers = new Random().doubles(RECORDS).toArray();
              Arrays.stream(numbers).forEach(number -> task.writer(draws).write(0, number));
              return Arrays.stream(numbers).sum();
            });
    damage.to("shuffle_" + draws.id() + "_0_0.data");
    SlipsJob.attempt(
        job,
        "random shuffle",
        () ->
            job.stage("sum", 1)
                .reads(draws)
                .collect(task -> task.read(draws).stream().mapToDouble(Pair::value).sum()));
  }

  /** The partition is larger than memory, and only its first record is read. */
  private static void neverStored(Job job) {
    Cache<byte[]> large =
        job.stage("large", 1)
            .cache(
                Codecs.BYTES,
                StorageLevel.MEMORY_ONLY,
                task -> {
                  byte[] first = UUID.randomUUID().toString().getBytes(UTF_8);
                  return IntStream.range(0, 4000)
                      .mapToObj(record -> record == 0 ? first : new byte[100_000])
                      .iterator();
                });
    Supplier<List<?>> first =
        () -> job.stage("first", 1).reads(large).collect(task -> task.read(large).next());
    List<?> unused = first.get();
    SlipsJob.attempt(job, "never stored", first);
  }

  private static void longChain(Job job, Damage damage) throws IOException {
    Cache<Long> state =
        job.stage("state", 1).cache(Codecs.LONG, job.level(), task -> List.of(0L).iterator());
    for (int round = 1; round <= ROUNDS; round++) {
      Cache<Long> last = state;
      state =
          job.stage("state", 1)
              .reads(last)
              .cache(
                  Codecs.LONG,
                  round == ROUNDS ? StorageLevel.DISK_ONLY : job.level(),
                  task -> task.read(last).map(number -> number + 1));
      job.free(last);
    }
    Cache<Long> end = state;
    Supplier<List<?>> read =
        () -> job.stage("read", 1).reads(end).collect(task -> task.read(end).next());
    List<?> unused = read.get();
    damage.to("rdd_" + end.id() + "_0");
    SlipsJob.attempt(job, "long chain", read);
  }

  /** Together they are larger than the driver's heap, and each may have to run again. */
  private static void largeClosures(Job job) {
    byte[] model = new byte[3 << 20];
    for (long kept = 0; kept <= Runtime.getRuntime().maxMemory(); kept += model.length) {
      Shuffle<Integer, Integer> out = job.shuffle("step", Codecs.INT, Codecs.INT);
      job.stage("step", 1).writes(out).run(task -> task.writer(out).write(0, model.length));
      job.free(out);
    }
    job.print("large closures\tdone");
  }
}
