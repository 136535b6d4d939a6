package dev.bobbin.job.internal.doctor;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** What was found on all nodes. */
final class Diagnosis {
  /** YARN keeps only so much of an application's last words. */
  private static final int NODES_NAMED = 20;

  private static final int FINDINGS_SHOWN = 40;

  private final Map<Finding, SortedSet<String>> nodesWith =
      new TreeMap<>(comparing(Finding::problem).thenComparing(Finding::fix));
  private int nodes;
  private int well;

  synchronized void add(String node, List<Finding> findings) {
    nodes++;
    well += findings.isEmpty() ? 1 : 0;
    findings.forEach(
        finding -> nodesWith.computeIfAbsent(finding, same -> new TreeSet<>()).add(node));
  }

  synchronized int nodes() {
    return nodes;
  }

  synchronized boolean allAreWell() {
    return well == nodes;
  }

  synchronized String text() {
    return nodesWith.entrySet().stream()
            .limit(FINDINGS_SHOWN)
            .map(
                entry ->
                    "%s%n  On:  %s%n  Fix: %s%n%n"
                        .formatted(
                            entry.getKey().problem(),
                            names(entry.getValue()),
                            entry.getKey().fix()))
            .collect(joining())
        + "%d of %d running nodes are well.".formatted(well, nodes);
  }

  private static String names(Set<String> nodes) {
    return nodes.stream().limit(NODES_NAMED).collect(joining(", "))
        + (nodes.size() > NODES_NAMED ? " and " + (nodes.size() - NODES_NAMED) + " more" : "");
  }
}
