package dev.bobbin.master.internal;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Which blocks should have two copies, and may have lost one. Each is tried once, and again
 * whenever a member joins.
 */
final class ReplicaNeeds {
  /** Asks a member to copy a block that is in its memory, or on this node. */
  record Order(Member member, BlockId block, StorageLevel level, NodeId origin) {}

  private final Map<BlockGroup, StorageLevel> levels = new HashMap<>();
  private final Set<BlockId> due = new LinkedHashSet<>();
  private final Set<BlockId> tried = new LinkedHashSet<>();

  void noteLevel(BlockId block, StorageLevel level) {
    levels.put(BlockTable.groupOf(block), level);
  }

  void copyLost(BlockId block) {
    if (levels.containsKey(BlockTable.groupOf(block))) {
      due.add(block);
    }
  }

  void memberJoined() {
    due.addAll(tried);
    tried.clear();
  }

  void forget(BlockGroup group) {
    if (levels.remove(group) != null) {
      due.removeIf(group::contains);
      tried.removeIf(group::contains);
    }
  }

  /** Returns at most one order for each member. */
  List<Order> takeOrders(BlockTable blocks, List<Member> members) {
    Map<Member, Order> orders = new LinkedHashMap<>();
    for (Iterator<BlockId> waiting = due.iterator();
        waiting.hasNext() && orders.size() < members.size(); ) {
      BlockId block = waiting.next();
      List<Location> places = blocks.locationsOf(block);
      List<NodeId> nodes = places.stream().map(Location::node).distinct().toList();
      if (nodes.size() != 1) {
        waiting.remove();
        continue;
      }
      Optional<Member> copier =
          copiers(places, nodes.get(0), members)
              .filter(member -> !orders.containsKey(member))
              .findFirst();
      if (copier.isPresent()) {
        orders.put(
            copier.get(),
            new Order(
                copier.get(),
                block,
                requireNonNull(levels.get(BlockTable.groupOf(block))),
                nodes.get(0)));
        waiting.remove();
        tried.add(block);
      }
    }
    return List.copyOf(orders.values());
  }

  /**
   * Memory can be read by its owner alone. A disk can be read by anyone, and best from its own
   * node.
   */
  private static Stream<Member> copiers(List<Location> places, NodeId node, List<Member> members) {
    return places.contains(new Location.Disk(node))
        ? members.stream().sorted(comparing(member -> !member.node().equals(node)))
        : members.stream().filter(member -> places.contains(member.memory()));
  }
}
