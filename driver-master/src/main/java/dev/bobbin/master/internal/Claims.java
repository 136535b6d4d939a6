package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Who is computing which block, so that the others wait for it instead of computing it too. */
final class Claims {
  private final Map<BlockId, Member> owners = new HashMap<>();
  private final Map<Member, Set<BlockId>> byOwner = new HashMap<>();

  /** Returns whether the block is the asker's to compute. */
  boolean claim(BlockId block, Member asker) {
    boolean granted = owners.computeIfAbsent(block, free -> asker).equals(asker);
    if (granted) {
      byOwner.computeIfAbsent(asker, same -> new HashSet<>()).add(block);
    }
    return granted;
  }

  /**
   * Each heartbeat lists the claims that still hold, so none is left behind by a message that was
   * lost.
   */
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
