package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Records which member is computing each block, so that others wait instead of repeating it. */
final class Claims {
  private final Map<BlockId, Member> owners = new HashMap<>();
  private final Map<Member, Set<BlockId>> byOwner = new HashMap<>();

  /** Claims a block unless another member has, and returns whether the requester now owns it. */
  boolean claim(BlockId block, Member requester) {
    boolean granted = owners.computeIfAbsent(block, free -> requester).equals(requester);
    if (granted) {
      byOwner.computeIfAbsent(requester, same -> new HashSet<>()).add(block);
    }
    return granted;
  }

  /** Ends a member's other claims. Heartbeats list all that hold, so a lost message leaks none. */
  void keepOnly(Member owner, Set<BlockId> blocks) {
    byOwner.computeIfPresent(
        owner,
        (same, claimed) -> {
          claimed.stream().filter(block -> !blocks.contains(block)).forEach(owners::remove);
          claimed.retainAll(blocks);
          return claimed.isEmpty() ? null : claimed;
        });
  }
}
