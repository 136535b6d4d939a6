package dev.bobbin.cli.internal;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.bobbin.job.internal.doctor.Checkup;
import dev.bobbin.job.internal.doctor.Finding;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;

/**
 * What {@code bobbin doctor} prints: the check of the running nodes, and YARN's word on the others.
 *
 * @param ok whether no finding is a problem
 */
record DoctorReport(
    boolean ok,
    int checked,
    int healthy,
    List<String> spark,
    List<String> mapreduce,
    List<Checkup.Entry> findings) {
  private static final int NODES_NAMED = 20;

  static DoctorReport of(List<NodeReport> nodes, Checkup checkup) {
    Map<Finding, Set<String>> byYarn = new LinkedHashMap<>();
    for (NodeReport node : nodes) {
      if (node.getNodeState() != NodeState.RUNNING) {
        byYarn
            .computeIfAbsent(findingFor(node), same -> new TreeSet<>())
            .add(node.getNodeId().toString());
      }
    }
    List<Checkup.Entry> findings = new ArrayList<>();
    byYarn.forEach(
        (finding, names) -> findings.add(new Checkup.Entry(finding, names, names.size())));
    findings.addAll(checkup.findings());
    return new DoctorReport(
        findings.stream().noneMatch(Checkup.Entry::problem),
        checkup.checked(),
        checkup.healthy(),
        checkup.spark(),
        checkup.mapreduce(),
        findings);
  }

  private static Finding findingFor(NodeReport node) {
    return node.getNodeState() == NodeState.DECOMMISSIONING
        ? Finding.note(
            "YARN is decommissioning the node, and starts no container there to check it.",
            "'bobbin drain HOST' says when it can be switched off.")
        : new Finding(
            "YARN reports the node as %s. %s"
                .formatted(node.getNodeState(), requireNonNullElse(node.getHealthReport(), ""))
                .strip(),
            "See the NodeManager's log. If the node is gone for good, exclude it.");
  }

  String text() {
    return findings.stream().map(DoctorReport::textOf).collect(joining())
        + (spark.isEmpty() ? "" : "Spark is served " + String.join(", or ", spark) + ".\n")
        + mapreduce.stream().map(line -> line + "\n").collect(joining())
        + "%d of %d running nodes are healthy.".formatted(healthy, checked);
  }

  private static String textOf(Checkup.Entry finding) {
    List<String> named = finding.nodes().stream().limit(NODES_NAMED).toList();
    String more =
        finding.count() > named.size() ? " and " + (finding.count() - named.size()) + " more" : "";
    return (finding.problem()
            ? "%s%n  On:  %s%s%n  Fix: %s%n%n"
            : "Note: %s%n  On:  %s%s%n  %s%n%n")
        .formatted(finding.text(), String.join(", ", named), more, finding.fix());
  }
}
