package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Packs needs into batches that can travel together, as far as their sources have room. */
final class Batches {
  /** Small enough to spread a node's data over many targets. */
  private static final long FULL_BYTES = 32 << 20;

  private record Route(BlockGroup group, List<NodeId> holders) {}

  private static final class Open {
    final List<Need> needs = new ArrayList<>();
    long bytes;
  }

  final List<List<Need>> all = new ArrayList<>();
  private final Function<NodeId, Long> limits;
  private final Map<NodeId, Long> room = new HashMap<>();
  private final Map<Route, Open> open = new HashMap<>();
  private final Set<BlockId> taken = new HashSet<>();

  /** {@code limits} says how many batches each source may get. */
  Batches(Function<NodeId, Long> limits) {
    this.limits = limits;
  }

  void offer(Need need) {
    Route route = new Route(need.group(), need.holders());
    Open batch = open.get(route);
    // A block may be on two draining nodes.
    if ((batch == null && room.computeIfAbsent(need.source(), limits) <= 0)
        || !taken.add(need.block())) {
      return;
    }
    if (batch == null) {
      batch = new Open();
      open.put(route, batch);
      all.add(batch.needs);
      room.merge(need.source(), -1L, Long::sum);
    }
    batch.needs.add(need);
    batch.bytes += need.size();
    if (batch.needs.size() == ProtocolLimits.MAX_ITEMS_PER_COPY || batch.bytes >= FULL_BYTES) {
      open.remove(route);
    }
  }
}
