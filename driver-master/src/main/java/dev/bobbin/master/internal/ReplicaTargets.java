package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Chooses where replicas go: to other nodes in turn, and on another rack if there is one. */
final class ReplicaTargets {
  private static final int CHOICES = 3;

  private final Map<NodeId, String> racks = new LinkedHashMap<>();
  private int turn;

  void addNode(NodeId node, String rack) {
    racks.put(node, rack);
  }

  /**
   * Returns locations on different nodes, best first.
   *
   * @param disks whether nodes' disks are candidates, as well as the memory of the {@code peers}
   */
  List<Location> choose(
      NodeId origin, List<Member> peers, boolean disks, Predicate<NodeId> eligible) {
    List<Location> locations = new ArrayList<>();
    peers.forEach(peer -> locations.add(peer.memory()));
    if (disks) {
      racks.keySet().forEach(node -> locations.add(new Location.Disk(node)));
    }
    Map<Integer, List<Location>> byRank = new TreeMap<>();
    for (Location location : locations) {
      if (!location.node().equals(origin) && eligible.test(location.node())) {
        byRank.computeIfAbsent(rank(location, origin), rank -> new ArrayList<>()).add(location);
      }
    }
    turn++;
    byRank.values().forEach(equals -> Collections.rotate(equals, turn));
    Set<NodeId> taken = new HashSet<>();
    return byRank.values().stream()
        .flatMap(List::stream)
        .filter(location -> taken.add(location.node()))
        .limit(CHOICES)
        .toList();
  }

  private int rank(Location location, NodeId origin) {
    boolean sameRack = Objects.equals(racks.get(location.node()), racks.get(origin));
    return (sameRack ? 2 : 0) + (location instanceof Location.Memory ? 0 : 1);
  }
}
