package dev.bobbin.benchmarks.work;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Random;

/**
 * A graph with ten edges per vertex, whose targets are skewed. A tenth of the vertices have no
 * links of their own.
 */
public final class GraphInput extends JobInput {
  public static final double DAMPING = 0.85;

  /** The expected rank of each vertex, or zero for a vertex that is on no edge. */
  private final double[] ranks;

  public GraphInput(Path file, int edgeCount, int rounds) throws IOException {
    super(file);
    int vertices = edgeCount / 10;
    Random random = new Random(1);
    long[] edges = new long[edgeCount];
    try (Writer out = Files.newBufferedWriter(file, ISO_8859_1)) {
      for (int i = 0; i < edgeCount; i++) {
        int source = vertices / 10 + random.nextInt(vertices - vertices / 10);
        int target = (int) (vertices * Math.pow(random.nextDouble(), 3));
        edges[i] = (long) source << 32 | target;
        out.write(source + "\t" + target + "\n");
      }
    }
    ranks = rank(Arrays.stream(edges).sorted().distinct().toArray(), vertices, rounds);
  }

  private static double[] rank(long[] edges, int size, int rounds) {
    int[] degrees = new int[size];
    BitSet present = new BitSet();
    for (long edge : edges) {
      degrees[(int) (edge >> 32)]++;
      present.set((int) (edge >> 32));
      present.set((int) edge);
    }
    int vertices = present.cardinality();
    double[] ranks = new double[size];
    present.stream().forEach(vertex -> ranks[vertex] = 1.0 / vertices);
    for (int round = 0; round < rounds; round++) {
      double dangling =
          present.stream()
              .filter(vertex -> degrees[vertex] == 0)
              .mapToDouble(vertex -> ranks[vertex])
              .sum();
      double[] sums = new double[size];
      for (long edge : edges) {
        sums[(int) edge] += ranks[(int) (edge >> 32)] / degrees[(int) (edge >> 32)];
      }
      double base = (1 - DAMPING + DAMPING * dangling) / vertices;
      present.stream().forEach(vertex -> ranks[vertex] = base + DAMPING * sums[vertex]);
    }
    return ranks;
  }

  @Override
  public void check(List<Path> parts) throws IOException {
    double[] found = new double[ranks.length];
    for (Path part : parts) {
      for (String line : Files.readAllLines(part)) {
        int tab = line.indexOf('\t');
        found[Integer.parseInt(line.substring(0, tab))] +=
            Double.parseDouble(line.substring(tab + 1));
      }
    }
    for (int vertex = 0; vertex < ranks.length; vertex++) {
      if (!(Math.abs(found[vertex] - ranks[vertex]) <= 1e-9 * ranks[vertex])) {
        throw new IllegalStateException(
            "Vertex " + vertex + " has the rank " + found[vertex] + " instead of " + ranks[vertex]);
      }
    }
  }
}
