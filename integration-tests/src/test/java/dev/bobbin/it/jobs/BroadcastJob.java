package dev.bobbin.it.jobs;

import static java.util.stream.Collectors.groupingBy;

import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.task.Broadcast;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Prints, for each executor, how many copies of a broadcast its tasks saw and how often it was
 * decoded.
 */
public final class BroadcastJob implements JobMain {
  public static final int BYTES = 9 << 20;

  private static final AtomicInteger DECODED = new AtomicInteger();

  private record Sighting(String executor, int copy, int decoded) {}

  @Override
  public void run(Job job, List<String> arguments) {
    ExecutorWait.awaitExecutors(job, 2);
    byte[] value = new byte[BYTES];
    new Random(1).nextBytes(value);
    int hash = Arrays.hashCode(value);
    Broadcast<byte[]> broadcast =
        job.broadcast(
            value,
            Codecs.converted(
                Codecs.BYTES,
                bytes -> bytes,
                bytes -> {
                  DECODED.incrementAndGet();
                  return bytes;
                }));
    List<Sighting> sightings =
        job.stage("read", 24)
            .reads(broadcast)
            .collect(
                task -> {
                  byte[] copy = task.read(broadcast);
                  if (Arrays.hashCode(copy) != hash) {
                    throw new IllegalStateException("The value has changed");
                  }
                  return new Sighting(
                      task.executor(), System.identityHashCode(copy), DECODED.get());
                });
    for (List<Sighting> seen :
        sightings.stream().collect(groupingBy(Sighting::executor)).values()) {
      job.print(
          "copies "
              + seen.stream().map(Sighting::copy).distinct().count()
              + ", decoded "
              + seen.stream().mapToInt(Sighting::decoded).max().orElseThrow());
    }
  }
}
