package dev.bobbin.master.internal;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toCollection;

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

/**
 * Chooses where replicas go: to another node, on another rack if there is one, and to each of those
 * in turn.
 */
final class ReplicaTargets {
  private static final int CHOICES = 3;

  private final Map<NodeId, String> racks = new LinkedHashMap<>();
  private int turn;

  void addNode(NodeId node, String rack) {
    racks.put(node, rack);
  }

  /**
   * Returns places on different nodes, best first.
   *
   * @param disks whether a node without any of the {@code peers} will do
   */
  List<Location> choose(
      NodeId origin, List<Member> peers, boolean disks, Predicate<NodeId> usable) {
    List<Location> places = new ArrayList<>();
    peers.forEach(peer -> places.add(peer.memory()));
    if (disks) {
      racks.keySet().forEach(node -> places.add(new Location.Disk(node)));
    }
    Map<Integer, List<Location>> byRank =
        places.stream()
            .filter(place -> !place.node().equals(origin) && usable.test(place.node()))
            .collect(
                groupingBy(
                    place -> rank(place, origin), TreeMap::new, toCollection(ArrayList::new)));
    turn++;
    byRank.values().forEach(equals -> Collections.rotate(equals, turn));
    Set<NodeId> taken = new HashSet<>();
    return byRank.values().stream()
        .flatMap(List::stream)
        .filter(place -> taken.add(place.node()))
        .limit(CHOICES)
        .toList();
  }

  private int rank(Location place, NodeId origin) {
    boolean sameRack = Objects.equals(racks.get(place.node()), racks.get(origin));
    return (sameRack ? 2 : 0) + (place instanceof Location.Memory ? 0 : 1);
  }
}
