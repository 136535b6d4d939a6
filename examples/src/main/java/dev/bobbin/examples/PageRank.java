package dev.bobbin.examples;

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
import dev.bobbin.task.TaskContext;
import dev.bobbin.task.TextInput;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.BiConsumer;

/**
 * PageRank as LDBC Graphalytics defines it. Arguments: the number of iterations, any {@link
 * EdgeOptions}, then the edge lists.
 */
public final class PageRank implements JobMain {
  private static final double DAMPING = 0.85;
  private static final MathContext DIGITS = new MathContext(12);

  /** The number of vertices, and the number of targets of each that has several {@link Links}. */
  private record GraphSize(long vertices, Map<String, Long> hubs) implements Serializable {
    static GraphSize of(Records<Links> records) {
      long vertices = 0;
      Map<String, Long> hubs = new HashMap<>();
      for (Links links : records) {
        vertices += links.last() ? 1 : 0;
        if (!links.last() || hubs.containsKey(links.vertex())) {
          hubs.merge(links.vertex(), (long) links.targets().size(), Long::sum);
        }
      }
      return new GraphSize(vertices, hubs);
    }

    GraphSize add(GraphSize other) {
      hubs.putAll(other.hubs);
      return new GraphSize(vertices + other.vertices, hubs);
    }
  }

  /** The ranks after a round: each is the base plus the damped sum that its vertex received. */
  private record Ranks(Cache<Links> links, Broadcast<Double> base, Shuffle<String, Double> sums)
      implements Serializable {
    Stage stage(Job job, String name) {
      return job.stage(name, job.partitions()).reads(links, base, sums).deterministic();
    }

    /** Joins links and sums by merging: both are in key order, and the links have every key. */
    Records<Pair<Links, Double>> read(TaskContext task) {
      double baseRank = task.read(base);
      Records<Pair<String, Double>> sent = task.reader(sums).sorted();
      Queue<Pair<String, Double>> next = new ArrayDeque<>();
      return task.read(links)
          .map(
              vertex -> {
                if (next.isEmpty() && sent.hasNext()) {
                  next.add(sent.next());
                }
                if (next.isEmpty() || !next.element().key().equals(vertex.vertex())) {
                  return new Pair<>(vertex, baseRank);
                }
                double sum = (vertex.last() ? next.remove() : next.element()).value();
                return new Pair<>(vertex, baseRank + DAMPING * sum);
              });
    }
  }

  @Override
  public void run(Job job, List<String> arguments) {
    int iterations = Integer.parseInt(arguments.get(0));
    EdgeOptions options = EdgeOptions.leading(arguments.subList(1, arguments.size()));
    List<String> paths = arguments.subList(1 + options.argumentCount(), arguments.size());
    Cache<Links> links = links(job, job.text(paths), options);
    Shuffle<String, Double> noSums = sums(job, 0);
    Stage measure =
        job.stage("links", job.partitions()).reads(links).writes(noSums).deterministic();
    List<GraphSize> parts = measure.collect(task -> GraphSize.of(task.read(links)));
    GraphSize size = parts.stream().reduce(GraphSize::add).orElseThrow();

    Ranks ranks = new Ranks(links, job.broadcast(1.0 / size.vertices(), Codecs.DOUBLE), noSums);
    for (int round = 1; round <= iterations; round++) {
      Ranks before = ranks;
      Shuffle<String, Double> sums = sums(job, round);
      Stage stage = before.stage(job, "round " + round).writes(sums);
      List<Double> danglingParts =
          stage.collect(
              task -> spread(before.read(task), size, task.writer(sums), sums.partitions()));
      double dangling = danglingParts.stream().mapToDouble(Double::doubleValue).sum();
      double base = (1 - DAMPING + DAMPING * dangling) / size.vertices();
      ranks = new Ranks(links, job.broadcast(base, Codecs.DOUBLE), sums);
      job.free(before.sums());
      job.free(before.base());
    }

    Ranks last = ranks;
    Scores.report(
        job,
        last.stage(job, "ranks"),
        task ->
            last.read(task).stream()
                .filter(ranked -> ranked.key().last())
                .map(ranked -> new Pair<>(ranked.key().vertex(), ranked.value()))
                .iterator(),
        rank -> new BigDecimal(rank, DIGITS).stripTrailingZeros().toPlainString());
  }

  private static Cache<Links> links(Job job, TextInput text, EdgeOptions options) {
    Shuffle<Pair<String, String>, Boolean> edges =
        job.shuffle("edges", Codecs.pair(Codecs.STRING, Codecs.STRING), Codecs.BOOLEAN);
    int partitions = edges.partitions();
    job.stage("edges", text.partitions())
        .reads(text)
        .writes(edges)
        .deterministic()
        .run(
            task -> {
              ShuffleWriter<Pair<String, String>, Boolean> out = task.writer(edges);
              BiConsumer<String, String> write =
                  (from, to) ->
                      out.write(partitionOf(from, partitions), new Pair<>(from, to), true);
              EdgeList.read(
                  task.read(text),
                  options,
                  edge -> {
                    write.accept(edge.source(), edge.target());
                    write.accept(edge.target(), Links.NO_TARGET);
                  });
            });
    return job.stage("links", job.partitions())
        .reads(edges)
        .cache(
            Links.CODEC,
            job.level(),
            task -> Links.gather(task.reader(edges).sorted().map(Pair::key)));
  }

  private static Shuffle<String, Double> sums(Job job, int round) {
    return job.shuffle("round " + round, Codecs.STRING, Codecs.DOUBLE).combine(Double::sum);
  }

  /** Sends each vertex's rank along its links, and returns the total rank of those with none. */
  private static double spread(
      Records<Pair<Links, Double>> ranks,
      GraphSize size,
      ShuffleWriter<String, Double> out,
      int partitions) {
    double dangling = 0;
    for (Pair<Links, Double> ranked : ranks) {
      List<String> targets = ranked.key().targets();
      dangling += targets.isEmpty() ? ranked.value() : 0;
      double share =
          ranked.value() / size.hubs().getOrDefault(ranked.key().vertex(), (long) targets.size());
      targets.forEach(target -> out.write(partitionOf(target, partitions), target, share));
    }
    return dangling;
  }

  /** Puts a vertex's edges and its sums in one partition. A string's hash is equal in every JVM. */
  private static int partitionOf(String vertex, int partitions) {
    return Math.floorMod(vertex.hashCode(), partitions);
  }
}
