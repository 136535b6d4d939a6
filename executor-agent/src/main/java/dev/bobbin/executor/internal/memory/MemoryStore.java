package dev.bobbin.executor.internal.memory;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The blocks in a container's memory, least recently used first.
 *
 * <p>Every entry owns a {@link Reservation}, the one that grew while it was unrolled. The memory
 * goes back once the entry is out of the map and its last reader has closed, so the budget counts
 * what is reachable and not just what is listed.
 *
 * <p>Eviction skips entries that are being read, and never gives up a block to admit another of the
 * same dataset: a scan larger than memory would otherwise evict each block just before it is
 * needed. A victim stays readable while it is written to disk, and leaves the map only then, so a
 * block is never in neither place.
 *
 * <p>Reading takes no lock; see {@link EntryTable}. This object's lock guards every change to the
 * table. It comes before the budget's lock and the listener's, and is never held across a codec, a
 * caller's iterator or a disk.
 */
public final class MemoryStore {
  private static final Logger LOG = LoggerFactory.getLogger(MemoryStore.class);

  /** How a block leaves the store. */
  public enum Departure {
    REMOVED,
    EVICTED,
    EVICTED_UNREAD
  }

  /** Hears what becomes of blocks. */
  public interface Listener {
    /** Called under the store's lock, so that changes are heard in order. */
    void added(BlockId block, long bytes);

    /** Called under the store's lock. */
    void removed(BlockId block, Departure how);

    /** Writes a victim to disk. Called under no lock; if it throws, the block is dropped. */
    void save(BlockId block, InputStream frames);
  }

  /**
   * What became of a put.
   *
   * @param records all of the block's records in either case, which the caller must close
   */
  public record PutResult<T>(boolean stored, Records<T> records) {}

  private final MemoryBudget budget;
  private final Listener listener;
  private final EntryTable entries = new EntryTable();

  public MemoryStore(MemoryBudget budget, Listener listener) {
    this.budget = budget;
    this.listener = listener;
  }

  public MemoryBudget budget() {
    return budget;
  }

  /** Returns an empty reservation for a task's buffers. */
  public Reservation reserveForTask() {
    return new Reservation(budget, MemoryBudget.Use.EXECUTION, evictor(false, block -> true));
  }

  public <T> PutResult<T> putIteratorAsValues(
      BlockId block, StorageLevel level, BlockFormat<T> format, Iterator<T> values) {
    // A broadcast's value is on the heap for as long as tasks use it, so the books must show it.
    boolean required = block instanceof BlockId.BroadcastValue;
    Reservation memory = reserveFor(block, false);
    return unroll(
        block,
        level,
        format,
        values,
        memory,
        new ValuesHolder.Deserialized<>(format, memory, required));
  }

  public <T> PutResult<T> putIteratorAsBytes(
      BlockId block, StorageLevel level, BlockFormat<T> format, Iterator<T> values) {
    Reservation memory = reserveFor(block, level.usesOffHeap());
    return unroll(
        block, level, format, values, memory, new ValuesHolder.Serialized<>(format, memory));
  }

  /** Starts to take a block as frames, however many there will be. */
  public IncomingBlock receive(BlockId block, StorageLevel level) {
    return new IncomingBlock(
        reserveFor(block, level.usesOffHeap()),
        bytes -> {
          MemoryEntry replica = bytes.toEntry(level);
          // It is there in case of a loss, so it is not wasted for going unread.
          replica.readBack = true;
          insertPinned(block, replica).release();
        });
  }

  /**
   * Reserves {@code footprint} bytes and, only if there is room, asks for the frames and stores
   * them.
   */
  public boolean putBytes(
      BlockId block, StorageLevel level, long footprint, Supplier<ChunkedByteBuffer> frames) {
    Reservation memory = reserveFor(block, false);
    try {
      ChunkedByteBuffer buffer = memory.tryGrow(footprint) ? frames.get() : null;
      if (buffer == null || !memory.cover(buffer.footprint())) {
        memory.close();
        return false;
      }
      memory.shrinkTo(buffer.footprint());
      insertPinned(block, new SerializedMemoryEntry(level, memory, buffer)).release();
      return true;
    } catch (RuntimeException | Error e) {
      memory.close();
      throw e;
    }
  }

  /** Returns a block's records. The block cannot be evicted until they are closed. */
  public <T> Optional<Records<T>> getValues(BlockId block, BlockFormat<T> format) {
    MemoryEntry entry = pinToRead(block);
    return entry == null ? Optional.empty() : Optional.of(entry.values(format, entry::release));
  }

  /** Returns a block's frames. The block cannot be evicted until they are closed. */
  public Optional<InputStream> getBytes(BlockId block) {
    return framesOf(pinToRead(block));
  }

  /** As {@link #getBytes}, to make a replica, which does not count as reading the block back. */
  public Optional<InputStream> getBytesToCopy(BlockId block) {
    return framesOf(entries.pin(block));
  }

  private static Optional<InputStream> framesOf(@Nullable MemoryEntry entry) {
    return entry == null
        ? Optional.empty()
        : Optional.of(new ReleasingStream(entry.frames(), entry::release));
  }

  private @Nullable MemoryEntry pinToRead(BlockId block) {
    MemoryEntry entry = entries.pin(block);
    if (entry != null) {
      entry.readBack = true;
    }
    return entry;
  }

  /** Returns the heap that a stream from {@link #getBytes} takes. */
  public long scratchBytes(BlockId block) {
    MemoryEntry entry = entries.peek(block);
    return entry == null ? 0 : entry.scratchBytes();
  }

  public boolean contains(BlockId block) {
    return entries.peek(block) != null;
  }

  /** Returns how many readers have a block of the store's open. */
  public synchronized long pins() {
    return entries.oldestFirst().stream().mapToLong(entry -> entry.getValue().pins()).sum();
  }

  /**
   * Removes blocks; open readers keep what they have. It waits for those that are on their way to
   * disk, so that a removal from the disk after this leaves nothing.
   */
  public synchronized void remove(Predicate<BlockId> doomed) {
    try {
      while (entries.oldestFirst().stream()
          .anyMatch(entry -> entry.getValue().saves > 0 && doomed.test(entry.getKey()))) {
        wait();
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    blocks().stream().filter(doomed).forEach(block -> unlist(block, Departure.REMOVED));
  }

  /** Writes every block whose level allows it to disk, and keeps it in memory too. */
  public void saveAll() {
    for (BlockId block : blocks()) {
      MemoryEntry entry = startSave(block);
      if (entry != null) {
        try {
          save(block, entry);
        } finally {
          endSave(entry);
        }
      }
    }
  }

  private synchronized @Nullable MemoryEntry startSave(BlockId block) {
    MemoryEntry entry = entries.pin(block);
    if (entry != null) {
      entry.saves++;
    }
    return entry;
  }

  private synchronized void endSave(MemoryEntry entry) {
    entry.saves--;
    entry.release();
    notifyAll();
  }

  private synchronized List<BlockId> blocks() {
    return entries.oldestFirst().stream().map(Map.Entry::getKey).toList();
  }

  private <T> PutResult<T> unroll(
      BlockId block,
      StorageLevel level,
      BlockFormat<T> format,
      Iterator<T> values,
      Reservation memory,
      ValuesHolder<T> holder) {
    try {
      boolean fits = true;
      while (fits && values.hasNext()) {
        fits = holder.add(requireNonNull(values.next(), "A record cannot be null"));
      }
      if (!fits || !holder.finish()) {
        return new PutResult<>(
            false, handBack(holder.toEntry(level).values(format, memory::close), values));
      }
      MemoryEntry entry = insertPinned(block, holder.toEntry(level));
      return new PutResult<>(true, entry.values(format, entry::release));
    } catch (RuntimeException | Error e) {
      memory.close();
      throw e;
    }
  }

  /** The unrolled records give their memory back as soon as the last of them is read. */
  private static <T> Records<T> handBack(Records<T> unrolled, Iterator<T> rest) {
    Records<T> remaining = LazyRecords.from(rest, () -> {});
    return LazyRecords.of(
        () -> unrolled.hasNext() ? unrolled.next() : remaining.hasNext() ? remaining.next() : null,
        unrolled::close);
  }

  private Reservation reserveFor(BlockId block, boolean offHeap) {
    Predicate<BlockId> sameDataset =
        other ->
            block instanceof BlockId.Partition mine
                && other instanceof BlockId.Partition theirs
                && mine.dataset() == theirs.dataset();
    return new Reservation(
        budget,
        offHeap ? MemoryBudget.Use.OFF_HEAP : MemoryBudget.Use.STORAGE,
        evictor(offHeap, sameDataset.negate()));
  }

  /** Returns the entry that the block now has, pinned: an earlier one if there is one. */
  private synchronized MemoryEntry insertPinned(BlockId block, MemoryEntry entry) {
    MemoryEntry earlier = entries.pin(block);
    if (earlier != null) {
      entry.memory.close();
      return earlier;
    }
    entry.pin();
    entries.add(block, entry);
    listener.added(block, entry.memory.bytes());
    return entry;
  }

  private synchronized void unlist(BlockId block, Departure how) {
    MemoryEntry entry = requireNonNull(entries.peek(block));
    entries.remove(block);
    entry.release();
    listener.removed(block, how);
  }

  private synchronized void endEviction(BlockId block, MemoryEntry victim) {
    unlist(block, victim.readBack ? Departure.EVICTED : Departure.EVICTED_UNREAD);
    endSave(victim);
  }

  private synchronized long heapBytesOf(Predicate<MemoryEntry> counted) {
    long bytes = 0;
    for (Map.Entry<BlockId, MemoryEntry> entry : entries.oldestFirst()) {
      bytes += counted.test(entry.getValue()) ? entry.getValue().heapBytes() : 0;
    }
    return bytes;
  }

  private Reservation.Evictor evictor(boolean offHeap, Predicate<BlockId> eligible) {
    return new Reservation.Evictor() {
      @Override
      public long evictable() {
        return heapBytesOf(entry -> entry.pins() == 0);
      }

      @Override
      public long reclaimable() {
        return heapBytesOf(entry -> entry.pins() == entry.saves);
      }

      @Override
      public boolean evict(long bytes) {
        Map<BlockId, MemoryEntry> victims = chooseVictims(bytes, offHeap, eligible);
        try {
          victims.forEach(MemoryStore.this::save);
        } finally {
          // An interrupted thread cannot write, and others' blocks must not be dropped for that.
          victims.forEach(
              Thread.currentThread().isInterrupted()
                  ? (block, victim) -> endSave(victim)
                  : MemoryStore.this::endEviction);
        }
        if (!victims.isEmpty() && Thread.currentThread().isInterrupted()) {
          throw StatusException.interrupted(new InterruptedException());
        }
        return !victims.isEmpty();
      }
    };
  }

  /**
   * Pins and returns the least recently used entries that free this much, or none if they cannot.
   */
  private synchronized Map<BlockId, MemoryEntry> chooseVictims(
      long bytes, boolean offHeap, Predicate<BlockId> eligible) {
    Map<BlockId, MemoryEntry> victims = new LinkedHashMap<>();
    long freed = 0;
    for (Map.Entry<BlockId, MemoryEntry> candidate : entries.oldestFirst()) {
      if (candidate.getValue().pins() == 0
          && candidate.getValue().memory.isOffHeap() == offHeap
          && eligible.test(candidate.getKey())) {
        victims.put(candidate.getKey(), candidate.getValue());
        freed += candidate.getValue().memory.bytes();
        if (freed >= bytes) {
          for (MemoryEntry victim : victims.values()) {
            victim.pin();
            victim.saves++;
          }
          return victims;
        }
      }
    }
    return Map.of();
  }

  private void save(BlockId block, MemoryEntry entry) {
    if (entry.level.usesDisk()) {
      try {
        listener.save(block, entry.frames());
      } catch (RuntimeException e) {
        LOG.warn("Could not write {} to disk: {}", block.name(), e.toString());
      }
    }
  }
}
