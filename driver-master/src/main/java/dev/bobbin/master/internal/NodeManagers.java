package dev.bobbin.master.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.NodeId;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;

/**
 * Translates between the two names of a node: YARN knows it by its NodeManager, and the master by
 * its service. It also remembers which NodeManagers are being decommissioned.
 */
public final class NodeManagers {
  @GuardedBy("this")
  private final Map<org.apache.hadoop.yarn.api.records.NodeId, NodeId> services = new HashMap<>();

  @GuardedBy("this")
  private final Set<org.apache.hadoop.yarn.api.records.NodeId> decommissioning = new HashSet<>();

  /** Notes the port of a node's NodeManager, and returns whether that is being decommissioned. */
  synchronized boolean add(NodeId node, int port) {
    var manager = org.apache.hadoop.yarn.api.records.NodeId.newInstance(node.host(), port);
    services.put(manager, node);
    return decommissioning.contains(manager);
  }

  /** Notes a NodeManager's new state, and returns its node if that has had a member. */
  synchronized Optional<NodeId> update(NodeReport report) {
    if (report.getNodeState() == NodeState.DECOMMISSIONING) {
      decommissioning.add(report.getNodeId());
    } else {
      decommissioning.remove(report.getNodeId());
    }
    return serviceOf(report.getNodeId());
  }

  public synchronized Optional<NodeId> serviceOf(
      org.apache.hadoop.yarn.api.records.NodeId manager) {
    return Optional.ofNullable(services.get(manager));
  }

  /** Returns the NodeManagers that have hosted a node: several if one has changed its port. */
  public synchronized List<org.apache.hadoop.yarn.api.records.NodeId> hosting(NodeId node) {
    return services.entrySet().stream()
        .filter(entry -> entry.getValue().equals(node))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Returns the name under which an operator finds a node in YARN. */
  public String nameOf(NodeId node) {
    return hosting(node).stream().map(Object::toString).findFirst().orElse(node.host());
  }
}
