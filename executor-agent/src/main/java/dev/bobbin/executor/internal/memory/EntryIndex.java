package dev.bobbin.executor.internal.memory;

import static java.util.Comparator.comparingLong;

import dev.bobbin.block.BlockId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * The lock-free index through which readers find the entries of a {@link MemoryStore}.
 *
 * <p>Moving an entry in the LRU order at each read would need a lock that all readers share. So
 * {@link #pin} only records the read, and the store applies the recorded reads before it uses the
 * order. The store calls every method but {@code pin} and {@link #peek} under its lock.
 */
final class EntryIndex {
  record Use(BlockId block, long time) {}

  private final Map<BlockId, MemoryEntry> index = new ConcurrentHashMap<>();

  /** The blocks that were read since the last {@link #drainReads}, each usually once. */
  private final Queue<BlockId> used = new ConcurrentLinkedQueue<>();

  /** Returns a block's entry, pinned, which counts as a use. */
  @Nullable MemoryEntry pin(BlockId block) {
    MemoryEntry entry = index.get(block);
    if (entry == null || !entry.pin()) {
      return null;
    }
    entry.lastUse = System.nanoTime();
    if (!entry.awaitsReordering) {
      entry.awaitsReordering = true;
      used.add(block);
    }
    return entry;
  }

  /** Returns a block's entry without pinning it or counting a use. */
  @Nullable MemoryEntry peek(BlockId block) {
    return index.get(block);
  }

  void add(BlockId block, MemoryEntry entry) {
    index.put(block, entry);
  }

  void remove(BlockId block) {
    index.remove(block);
  }

  /** Returns the uses of stored blocks since the last call, oldest first. */
  List<Use> drainReads() {
    List<Use> uses = new ArrayList<>();
    // Take only the current size, because readers may keep adding.
    for (int left = used.size(); left > 0; left--) {
      BlockId block = used.remove();
      MemoryEntry entry = index.get(block);
      if (entry != null) {
        entry.awaitsReordering = false;
        uses.add(new Use(block, entry.lastUse));
      }
    }
    uses.sort(comparingLong(Use::time));
    return uses;
  }
}
