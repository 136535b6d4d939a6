package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Address;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The nodes that have had a member, and so may have blocks. */
final class Nodes {
  /** Maps each node to itself, so that all of its map outputs share one object. */
  private final Map<Address, Address> live = new LinkedHashMap<>();

  private final Set<Address> lost = new LinkedHashSet<>();
  private final Set<Address> draining = new HashSet<>();

  /** Returns the shared object for a node that is not lost. */
  Address enter(Address node) {
    return live.computeIfAbsent(node, same -> same);
  }

  /** Returns false if the node is unknown, or lost already. */
  boolean lose(Address node) {
    return live.remove(node) != null && lost.add(node);
  }

  void revive(Address node) {
    if (lost.remove(node)) {
      draining.remove(node);
      enter(node);
    }
  }

  void setDraining(Address node, boolean leaving) {
    if (leaving) {
      draining.add(node);
    } else {
      draining.remove(node);
    }
  }

  boolean isLost(Address node) {
    return lost.contains(node);
  }

  boolean takesBlocks(Address node) {
    return live.containsKey(node) && !draining.contains(node);
  }

  List<Address> live() {
    return List.copyOf(live.keySet());
  }

  List<Address> lost() {
    return List.copyOf(lost);
  }
}
