package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.bobbin.codec.Codecs;
import dev.bobbin.it.jobs.Gates.Gate;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.task.Cache;
import java.util.Iterator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Caches numbers, shuffles them and adds them up, with {@link Gates} in the middle of each step.
 * Its arguments are the gates' folder, and how many executors to wait for.
 */
public final class GatedJob implements JobMain {
  public static final int MAPS = 6;
  public static final int REDUCERS = 3;
  public static final String GREETING = "printed once";

  /** Enough that no write or fetch fits in the buffers on its way. */
  private static final int NUMBERS_PER_MAP = 400_000;

  @Override
  public void run(Job job, List<String> arguments) {
    Gates gates = new Gates(arguments.get(0));
    job.print(GREETING);
    gates.pass(Gate.START, 0, 0);
    ExecutorWait.awaitExecutors(job, Integer.parseInt(arguments.get(1)));
    Cache<Long> numbers =
        job.stage("load", MAPS)
            .cache(
                Codecs.LONG,
                job.level(),
                task ->
                    halfWay(
                        numbersOf(task.partition()).iterator(), () -> gates.pass(Gate.LOAD, task)));
    Shuffle<Long, Long> shuffle =
        job.shuffle("numbers", Codecs.LONG, Codecs.LONG).withPartitions(REDUCERS);
    job.stage("map", MAPS)
        .reads(numbers)
        .writes(shuffle)
        .deterministic()
        .run(
            task -> {
              ShuffleWriter<Long, Long> out = task.writer(shuffle);
              halfWay(task.read(numbers), () -> gates.pass(Gate.MAP, task))
                  .forEachRemaining(
                      number -> out.write(Math.floorMod(number, REDUCERS), number, ~number));
            });
    gates.pass(Gate.BETWEEN, 0, 0);
    job.stage("reduce", REDUCERS)
        .reads(shuffle)
        .writesOutput()
        .run(
            task -> {
              LongSummaryStatistics totals = new LongSummaryStatistics();
              task.read(shuffle)
                  .forEachRemaining(
                      pair -> {
                        totals.accept(pair.key() - pair.value());
                        if (totals.getCount() == 1) {
                          gates.pass(Gate.REDUCE, task);
                        }
                      });
              task.output().write(lineOf(totals).getBytes(UTF_8));
            });
    gates.pass(Gate.COMMIT, 0, 0);
  }

  public static String expectedOutput() {
    return IntStream.range(0, REDUCERS)
        .mapToObj(
            reducer ->
                lineOf(
                    LongStream.range(0, MAPS)
                        .flatMap(GatedJob::numbersOf)
                        .filter(number -> Math.floorMod(number, REDUCERS) == reducer)
                        .map(number -> number - ~number)
                        .summaryStatistics()))
        .collect(joining());
  }

  private static LongStream numbersOf(long map) {
    return new SplittableRandom(map).longs(NUMBERS_PER_MAP);
  }

  private static String lineOf(LongSummaryStatistics totals) {
    return totals.getCount() + " " + totals.getSum() + "\n";
  }

  private static Iterator<Long> halfWay(Iterator<Long> numbers, Runnable pause) {
    return IntStream.range(0, NUMBERS_PER_MAP)
        .mapToObj(
            index -> {
              if (index == NUMBERS_PER_MAP / 2) {
                pause.run();
              }
              return numbers.next();
            })
        .iterator();
  }
}
