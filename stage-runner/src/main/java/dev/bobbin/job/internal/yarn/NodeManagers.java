package dev.bobbin.job.internal.yarn;

import dev.bobbin.protocol.internal.NodeId;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;

/**
 * Translates between the two names of a node: YARN knows it by its NodeManager, and the master by
 * its service. It also remembers which NodeManagers are being decommissioned.
 */
final class NodeManagers {
  private final Map<org.apache.hadoop.yarn.api.records.NodeId, NodeId> services = new HashMap<>();
  private final Set<org.apache.hadoop.yarn.api.records.NodeId> decommissioning = new HashSet<>();

  /** Notes the node of an executor's container, and returns whether it is being decommissioned. */
  boolean add(Container container, NodeId node) {
    services.put(container.getNodeId(), node);
    return decommissioning.contains(container.getNodeId());
  }

  /** Notes a NodeManager's new state, and returns its node if that has had an executor. */
  Optional<NodeId> update(NodeReport report) {
    if (report.getNodeState() == NodeState.DECOMMISSIONING) {
      decommissioning.add(report.getNodeId());
    } else {
      decommissioning.remove(report.getNodeId());
    }
    return Optional.ofNullable(services.get(report.getNodeId()));
  }

  /** Returns the NodeManagers that have hosted a node: several if one has changed its port. */
  List<org.apache.hadoop.yarn.api.records.NodeId> hosting(NodeId node) {
    return services.keySet().stream().filter(id -> node.equals(services.get(id))).toList();
  }

  /** Returns the name under which an operator finds a node in YARN. */
  String nameOf(NodeId node) {
    return hosting(node).stream().map(Object::toString).findFirst().orElse(node.host());
  }
}
