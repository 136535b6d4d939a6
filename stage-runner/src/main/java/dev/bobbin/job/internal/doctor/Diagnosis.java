package dev.bobbin.job.internal.doctor;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Collects the findings of all nodes, and formats them as a report. */
final class Diagnosis {
  /** The report is bounded because YARN truncates an application's diagnostics. */
  private static final int NODES_NAMED = 20;

  private static final int FINDINGS_SHOWN = 40;

  @GuardedBy("this")
  private final Map<Finding, SortedSet<String>> nodesWith =
      new TreeMap<>(comparing(Finding::problem).thenComparing(Finding::fix));

  @GuardedBy("this")
  private int nodes;

  @GuardedBy("this")
  private int healthy;

  synchronized void add(String node, List<Finding> findings) {
    nodes++;
    healthy += findings.isEmpty() ? 1 : 0;
    for (Finding finding : findings) {
      nodesWith.computeIfAbsent(finding, key -> new TreeSet<>()).add(node);
    }
  }

  synchronized int nodes() {
    return nodes;
  }

  synchronized boolean allAreHealthy() {
    return healthy == nodes;
  }

  synchronized String text() {
    return nodesWith.entrySet().stream()
            .limit(FINDINGS_SHOWN)
            .map(entry -> format(entry.getKey(), entry.getValue()))
            .collect(joining())
        + "%d of %d running nodes are healthy.".formatted(healthy, nodes);
  }

  private static String format(Finding finding, Set<String> nodes) {
    String names = nodes.stream().limit(NODES_NAMED).collect(joining(", "));
    String more =
        nodes.size() > NODES_NAMED ? " and " + (nodes.size() - NODES_NAMED) + " more" : "";
    return "%s%n  On:  %s%s%n  Fix: %s%n%n"
        .formatted(finding.problem(), names, more, finding.fix());
  }
}
