package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.NodeId;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The nodes that have had a member, and so may hold blocks, with the state of each. */
final class Nodes {
  /**
   * A node starts as {@code LIVE}, and YARN may move it to {@code DRAINING} and back. Either may
   * become {@code LOST}, and a lost node that has been emptied is {@code LIVE} again.
   */
  private enum State {
    LIVE,
    DRAINING,
    LOST
  }

  private final Map<NodeId, State> states = new LinkedHashMap<>();

  void add(NodeId node) {
    states.putIfAbsent(node, State.LIVE);
  }

  /** Marks a node as lost, and returns false if it is unknown or lost already. */
  boolean lose(NodeId node) {
    return !isLost(node) && states.replace(node, State.LOST) != null;
  }

  void revive(NodeId node) {
    states.replace(node, State.LOST, State.LIVE);
  }

  void setDraining(NodeId node, boolean draining) {
    if (!isLost(node)) {
      states.replace(node, draining ? State.DRAINING : State.LIVE);
    }
  }

  boolean isLost(NodeId node) {
    return states.get(node) == State.LOST;
  }

  boolean acceptsReplicas(NodeId node) {
    return states.get(node) == State.LIVE;
  }

  List<NodeId> live() {
    return states.keySet().stream().filter(node -> !isLost(node)).toList();
  }

  List<NodeId> lost() {
    return states.keySet().stream().filter(this::isLost).toList();
  }
}
