package dev.bobbin.job.internal.doctor;

import static java.util.Comparator.comparing;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Collects the results of all nodes, and compares them. */
final class Diagnosis {
  // The report is bounded because YARN truncates an application's diagnostics, at 64 K characters.
  private static final int MAX_FINDINGS = 40;
  private static final int MAX_SPARK_SETUPS = 5;
  private static final int MAX_TEXT_CHARACTERS = 400;
  private static final int CHARACTERS_FOR_NAMES = 24_000;

  /** A name's quotes, comma and indentation. */
  private static final int NAME_OVERHEAD = 12;

  @GuardedBy("this")
  private final Map<String, NodeResult> results = new TreeMap<>();

  synchronized void add(String node, NodeResult result) {
    results.put(node, result);
  }

  synchronized int nodes() {
    return results.size();
  }

  synchronized Checkup checkup() {
    Map<Finding, Set<String>> nodesWith =
        new TreeMap<>(
            comparing(Finding::isProblem)
                .reversed()
                .thenComparing(Finding::text)
                .thenComparing(Finding::fix));
    results.forEach(
        (node, result) ->
            result
                .findings()
                .forEach(
                    finding ->
                        nodesWith
                            .computeIfAbsent(shortened(finding), same -> new TreeSet<>())
                            .add(node)));
    nodesWith.putAll(
        oddOnes(
            "Spark",
            groupedBy(NodeResult::sparkPorts),
            "A job has one port and one kind of security for all nodes. Give them the same settings; see docs/spark.md."));
    List<String> served = new ArrayList<>();
    for (String engine : new TreeSet<>(HttpProbe.ENGINES.values())) {
      Map<String, Set<String>> groups = groupedBy(result -> result.httpSecurity().get(engine));
      nodesWith.putAll(
          oddOnes(
              engine,
              groups,
              "A job has TLS on or off for all nodes. Give them the same setting; see docs/mapreduce.md."));
      groups.forEach(
          (security, nodes) ->
              served.add(
                  "%s is served %s on %d %s."
                      .formatted(
                          engine, security, nodes.size(), nodes.size() == 1 ? "node" : "nodes")));
    }
    long unhealthy =
        nodesWith.entrySet().stream()
            .filter(entry -> entry.getKey().isProblem())
            .flatMap(entry -> entry.getValue().stream())
            .distinct()
            .count();
    int longestName = results.keySet().stream().mapToInt(String::length).max().orElse(0);
    int maxNames =
        CHARACTERS_FOR_NAMES
            / (longestName + NAME_OVERHEAD)
            / Math.max(1, Math.min(MAX_FINDINGS, nodesWith.size()));
    return new Checkup(
        results.size(),
        results.size() - (int) unhealthy,
        results.values().stream()
            .map(NodeResult::sparkPorts)
            .filter(Objects::nonNull)
            .distinct()
            .limit(MAX_SPARK_SETUPS)
            .toList(),
        served,
        nodesWith.entrySet().stream()
            .limit(MAX_FINDINGS)
            .map(entry -> new Checkup.Entry(entry.getKey(), entry.getValue(), maxNames))
            .toList());
  }

  private static Finding shortened(Finding finding) {
    String text = finding.text();
    return new Finding(
        finding.isProblem(),
        text.substring(0, Math.min(text.length(), MAX_TEXT_CHARACTERS)),
        finding.fix());
  }

  /** Returns the nodes that have each setup. One that gives null is left out. */
  @GuardedBy("this")
  private Map<String, Set<String>> groupedBy(Function<NodeResult, @Nullable String> setupOf) {
    Map<String, Set<String>> groups = new TreeMap<>();
    results.forEach(
        (node, result) -> {
          String setup = setupOf.apply(result);
          if (setup != null) {
            groups.computeIfAbsent(setup, same -> new TreeSet<>()).add(node);
          }
        });
    return groups;
  }

  /** Flags the nodes outside the largest group that serves alike, or all if none is largest. */
  private static Map<Finding, Set<String>> oddOnes(
      String engine, Map<String, Set<String>> groups, String fix) {
    Map<Finding, Set<String>> odd = new HashMap<>();
    groups.forEach(
        (ports, nodes) ->
            groups.entrySet().stream()
                .filter(
                    other ->
                        !other.getKey().equals(ports) && other.getValue().size() >= nodes.size())
                .max(comparing(other -> other.getValue().size()))
                .ifPresent(
                    other ->
                        odd.put(
                            new Finding(
                                "%s is served %s here, but %s on %d other %s."
                                    .formatted(
                                        engine,
                                        ports,
                                        other.getKey(),
                                        other.getValue().size(),
                                        other.getValue().size() == 1 ? "node" : "nodes"),
                                fix),
                            nodes)));
    return odd;
  }
}
