package dev.bobbin.it;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** PageRank in one JVM, to check a job's ranks against. */
final class PlainPageRank {
  /** The input of the README's job. */
  static final Path DEBIAN = Bobbin.CHECKOUT.resolve("examples/data/debian-java-depends.tsv");

  private PlainPageRank() {}

  /** Reads a file of tab-separated edges. Every vertex is a key. */
  static Map<String, Set<String>> linksOf(Path edges) throws IOException {
    Map<String, Set<String>> links = new HashMap<>();
    for (String line : Files.readAllLines(edges)) {
      if (!line.isBlank() && !line.startsWith("#")) {
        String[] ends = line.split("\t", -1);
        links.computeIfAbsent(ends[0], vertex -> new HashSet<>()).add(ends[1]);
        links.computeIfAbsent(ends[1], vertex -> new HashSet<>());
      }
    }
    return links;
  }

  static void assertRanks(String output, Map<String, Set<String>> links, int iterations) {
    Map<String, Double> actual =
        output
            .lines()
            .map(line -> line.split("\t", -1))
            .collect(toMap(row -> row[0], row -> Double.valueOf(row[1])));
    assertThat(actual.keySet()).isEqualTo(links.keySet());
    pageRank(links, iterations)
        .forEach(
            (vertex, rank) ->
                assertThat(actual.get(vertex)).isCloseTo(rank, withinPercentage(1e-7)));
  }

  private static Map<String, Double> pageRank(Map<String, Set<String>> links, int iterations) {
    Map<String, Double> ranks =
        links.keySet().stream().collect(toMap(vertex -> vertex, vertex -> 1.0 / links.size()));
    for (int round = 0; round < iterations; round++) {
      double dangling =
          ranks.entrySet().stream()
              .filter(rank -> links.get(rank.getKey()).isEmpty())
              .mapToDouble(Map.Entry::getValue)
              .sum();
      Map<String, Double> next =
          links.keySet().stream()
              .collect(toMap(vertex -> vertex, vertex -> (0.15 + 0.85 * dangling) / links.size()));
      ranks.forEach(
          (vertex, rank) ->
              links
                  .get(vertex)
                  .forEach(
                      target ->
                          next.merge(target, 0.85 * rank / links.get(vertex).size(), Double::sum)));
      ranks = next;
    }
    return ranks;
  }
}
