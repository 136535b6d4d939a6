package dev.bobbin.executor.internal.memory;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * The store's entries, least recently used first.
 *
 * <p>Moving an entry at each read would need a lock that all readers share. So {@link #pin} takes
 * none: it finds the entry in an index and notes the time, and the order catches up before anyone
 * looks at it. Every other method needs the store's lock.
 */
final class EntryTable {
  private record Use(BlockId block, long time) {}

  private final LinkedHashMap<BlockId, MemoryEntry> entries = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<BlockId, MemoryEntry> index = new ConcurrentHashMap<>();

  /** The blocks that were read since the order last caught up, each about once. */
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

  /** Looks without using. It needs no lock either. */
  @Nullable MemoryEntry peek(BlockId block) {
    return index.get(block);
  }

  void add(BlockId block, MemoryEntry entry) {
    catchUp();
    entries.put(block, entry);
    index.put(block, entry);
  }

  void remove(BlockId block) {
    index.remove(block);
    entries.remove(block);
  }

  Set<Map.Entry<BlockId, MemoryEntry>> oldestFirst() {
    catchUp();
    return entries.entrySet();
  }

  private void catchUp() {
    List<Use> uses = new ArrayList<>();
    // Bounded, because readers may keep adding.
    for (int left = used.size(); left > 0; left--) {
      BlockId block = used.remove();
      MemoryEntry entry = index.get(block);
      if (entry != null) {
        entry.awaitsReordering = false;
        uses.add(new Use(block, entry.lastUse));
      }
    }
    uses.sort(comparingLong(Use::time));
    // In an access-ordered map, this moves the entry to the end.
    uses.forEach(use -> entries.replace(use.block(), requireNonNull(index.get(use.block()))));
  }
}
