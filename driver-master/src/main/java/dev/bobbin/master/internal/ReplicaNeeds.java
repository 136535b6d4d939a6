package dev.bobbin.master.internal;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.function.Predicate.not;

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
import java.util.Set;
import java.util.stream.Stream;

/**
 * Tracks the replicated blocks that may have lost a copy. Restoring each is tried once, and again
 * whenever a member joins.
 */
final class ReplicaNeeds {
  /** An order to a member to copy a block from its own memory, or from the origin's disk. */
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

  void remove(BlockGroup group) {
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
      List<Location> locations = blocks.locationsOf(block);
      List<NodeId> nodes = locations.stream().map(Location::node).distinct().toList();
      if (nodes.size() != 1) {
        waiting.remove();
        continue;
      }
      NodeId origin = nodes.get(0);
      Member copier =
          copiers(locations, origin, members)
              .filter(not(orders::containsKey))
              .findFirst()
              .orElse(null);
      if (copier != null) {
        StorageLevel level = requireNonNull(levels.get(BlockTable.groupOf(block)));
        orders.put(copier, new Order(copier, block, level, origin));
        waiting.remove();
        tried.add(block);
      }
    }
    return List.copyOf(orders.values());
  }

  /** Returns who can copy a block: for memory its owner, and for a disk anyone, nearest first. */
  private static Stream<Member> copiers(
      List<Location> locations, NodeId node, List<Member> members) {
    return locations.contains(new Location.Disk(node))
        ? members.stream().sorted(comparing(member -> !member.node().equals(node)))
        : members.stream().filter(member -> locations.contains(member.memory()));
  }
}
