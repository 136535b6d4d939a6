package dev.bobbin.examples;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.job.Stage;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Line;
import dev.bobbin.task.TaskContext;
import dev.bobbin.task.TextInput;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;

/**
 * PageRank as LDBC Graphalytics defines it. Arguments: the number of iterations, then the edge
 * lists.
 */
public final class PageRank implements JobMain {
  private static final double DAMPING = 0.85;
  private static final MathContext DIGITS = new MathContext(12);

  /** Stands where an edge's target would, to say only that a vertex exists. */
  private static final String NO_TARGET = "";

  /** A vertex and the distinct vertices that it points to. */
  private record Links(String vertex, List<String> targets) {
    static final Codec<Links> CODEC =
        Codecs.converted(
            Codecs.pair(Codecs.STRING, Codecs.list(Codecs.STRING)),
            links -> new Pair<>(links.vertex, links.targets),
            pair -> new Links(pair.key(), pair.value()));

    static Links of(Pair<String, Iterator<String>> edges) {
      Set<String> targets = new TreeSet<>();
      edges.value().forEachRemaining(targets::add);
      targets.remove(NO_TARGET);
      return new Links(edges.key(), List.copyOf(targets));
    }
  }

  /** The ranks after a round: each is the base plus the damped sum of what its vertex was sent. */
  private record Ranks(Cache<Links> links, Broadcast<Double> base, Shuffle<String, Double> sums)
      implements Serializable {
    Stage stage(Job job, String name) {
      return job.stage(name, job.partitions()).reads(links, base, sums).deterministic();
    }

    /** Both inputs are in key order, and every key of the sums is in the links. */
    Records<Pair<Links, Double>> read(TaskContext task) {
      double floor = task.read(base);
      Records<Pair<String, Double>> sent = task.reader(sums).sorted();
      Queue<Pair<String, Double>> next = new ArrayDeque<>();
      return task.read(links)
          .map(
              vertex -> {
                if (next.isEmpty() && sent.hasNext()) {
                  next.add(sent.next());
                }
                boolean received = !next.isEmpty() && next.element().key().equals(vertex.vertex());
                return new Pair<>(vertex, floor + (received ? DAMPING * next.remove().value() : 0));
              });
    }
  }

  @Override
  public void run(Job job, List<String> arguments) {
    int iterations = Integer.parseInt(arguments.get(0));
    Cache<Links> links = links(job, job.text(arguments.subList(1, arguments.size())));

    Shuffle<String, Double> nothingSent = sums(job, 0);
    long vertices =
        job
            .stage("links", job.partitions())
            .reads(links)
            .writes(nothingSent)
            .deterministic()
            .collect(task -> task.read(links).stream().count())
            .stream()
            .mapToLong(Long::longValue)
            .sum();
    Ranks ranks = new Ranks(links, job.broadcast(1.0 / vertices, Codecs.DOUBLE), nothingSent);

    for (int round = 1; round <= iterations; round++) {
      Ranks before = ranks;
      Shuffle<String, Double> sums = sums(job, round);
      double dangling =
          before
              .stage(job, "round " + round)
              .writes(sums)
              .collect(task -> spread(before.read(task), task.writer(sums)))
              .stream()
              .mapToDouble(Double::doubleValue)
              .sum();
      ranks =
          new Ranks(
              links,
              job.broadcast((1 - DAMPING + DAMPING * dangling) / vertices, Codecs.DOUBLE),
              sums);
      job.free(before.sums());
      job.free(before.base());
    }

    Ranks last = ranks;
    Scores.report(
        job,
        last.stage(job, "ranks"),
        task ->
            last.read(task)
                .map(
                    ranked ->
                        new Pair<>(
                            ranked.key().vertex(),
                            new BigDecimal(ranked.value(), DIGITS).stripTrailingZeros())),
        BigDecimal::toPlainString);
  }

  private static Cache<Links> links(Job job, TextInput text) {
    Shuffle<String, String> edges = job.shuffle("edges", Codecs.STRING, Codecs.STRING);
    job.stage("edges", text.partitions())
        .reads(text)
        .writes(edges)
        .deterministic()
        .run(
            task -> {
              ShuffleWriter<String, String> out = task.writer(edges);
              for (Line line : task.read(text)) {
                Edge.parse(line)
                    .ifPresent(
                        edge -> {
                          out.write(edge.source(), edge.target());
                          out.write(edge.target(), NO_TARGET);
                        });
              }
            });
    return job.stage("links", job.partitions())
        .reads(edges)
        .cache(Links.CODEC, job.level(), task -> task.reader(edges).grouped().map(Links::of));
  }

  private static Shuffle<String, Double> sums(Job job, int round) {
    return job.shuffle("round " + round, Codecs.STRING, Codecs.DOUBLE).combine(Double::sum);
  }

  /**
   * Sends each vertex's rank along its links, and returns the rank of the vertices that have none.
   */
  private static double spread(
      Records<Pair<Links, Double>> ranks, ShuffleWriter<String, Double> out) {
    double dangling = 0;
    for (Pair<Links, Double> ranked : ranks) {
      List<String> targets = ranked.key().targets();
      dangling += targets.isEmpty() ? ranked.value() : 0;
      targets.forEach(target -> out.write(target, ranked.value() / targets.size()));
    }
    return dangling;
  }
}
