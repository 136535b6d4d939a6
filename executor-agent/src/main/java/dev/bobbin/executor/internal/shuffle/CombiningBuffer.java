package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.storage.Shuffle;
import java.util.function.BinaryOperator;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Fills a {@link RecordBuffer}, merging each record into an earlier one with the same key if the
 * shuffle has a combiner.
 *
 * <p>Values stay encoded, so their size is known exactly. Merging a large one would copy it for
 * every record, so those are kept side by side, as are keys that collide too often; whoever needs
 * one value per key sorts and folds the rest.
 */
final class CombiningBuffer<K, V> implements AutoCloseable {
  private static final int MAX_MERGED_VALUE_BYTES = 256;
  private static final int MAX_PROBES = 64;
  private static final int FIRST_SLOTS = 512;

  private final RecordBuffer records;
  private final @Nullable BinaryOperator<V> combiner;
  private final RecordCoder<K, V> coder;
  private final RawRecord stored = new RawRecord();
  private final CRC32C crc = new CRC32C();
  private final RecordBatch batch = new RecordBatch();
  private final int[] candidates = new int[RecordBatch.RECORDS];
  private final Runnable spill;

  /** An open-addressing table. A slot is the key's hash above the entry's index plus one, or 0. */
  private long[] slots = new long[0];

  private boolean repeatsKeys;

  /** {@code spill} must write out the {@link #records}, and then {@link #close} this buffer. */
  CombiningBuffer(Shuffle<K, V> shuffle, ShuffleContext context, Runnable spill) {
    this.spill = spill;
    records = new RecordBuffer(context.memory().reserveForTask());
    combiner = shuffle.combiner().orElse(null);
    coder = new RecordCoder<>(shuffle, context.encoding());
  }

  /** Returns the records. After reordering them, the caller must {@link #close} before it adds. */
  RecordBuffer records() {
    return records;
  }

  /** Returns whether each key is known to occur once. */
  boolean isCombined() {
    return combiner != null && !repeatsKeys;
  }

  /** Adds a record, which may wait in a batch until {@link #flush}. */
  void add(int tag, RawRecord record) {
    if (combiner == null) {
      while (!records.add(tag, record)) {
        spill.run();
      }
    } else if (RecordBatch.takes(record)) {
      batch.add(tag, record.hashKey(crc), record);
      if (batch.size() == RecordBatch.RECORDS) {
        flush();
      }
    } else {
      insert(tag, record.hashKey(crc), record);
    }
  }

  void flush() {
    prefetch();
    for (int i = 0; i < batch.size(); i++) {
      insert(batch.tags[i], batch.hashes[i], batch.get(i));
    }
    batch.clear();
  }

  /**
   * Loads the batch's slots, entries and records into the CPU cache. A look-up misses on all three,
   * and taking each step for the whole batch overlaps the misses.
   */
  private void prefetch() {
    int found = 0;
    for (int i = 0; i < batch.size() && slots.length > 0; i++) {
      candidates[found] = (int) slots[batch.hashes[i] & (slots.length - 1)] - 1;
      found += ~candidates[found] >>> 31;
    }
    records.prefetch(candidates, found);
  }

  private void insert(int tag, int hash, RawRecord record) {
    while (!tryInsert(tag, hash, record, requireNonNull(combiner))) {
      spill.run();
    }
  }

  /** Inserts or merges a record. Returns false and changes nothing if a spill is needed first. */
  private boolean tryInsert(int tag, int hash, RawRecord record, BinaryOperator<V> combiner) {
    if (records.size() >= slots.length / 2 && !growSlots()) {
      return false;
    }
    int mask = slots.length - 1;
    for (int probe = 0, slot = hash & mask; probe < MAX_PROBES; probe++, slot = (slot + 1) & mask) {
      int index = (int) slots[slot] - 1;
      if (index < 0) {
        return addAt(slot, hash, tag, record);
      } else if ((int) (slots[slot] >> 32) == hash
          && records.tag(index) == tag
          && records.get(index, stored).hasKeyOf(record)) {
        if (stored.end - stored.valueStart + record.end - record.valueStart
            <= MAX_MERGED_VALUE_BYTES) {
          return merge(index, record, combiner);
        }
        repeatsKeys = true;
        return addAt(slot, hash, tag, record);
      }
    }
    repeatsKeys = true;
    return records.add(tag, record);
  }

  private boolean merge(int index, RawRecord record, BinaryOperator<V> combiner) {
    V merged = combiner.apply(coder.value(stored), coder.value(record));
    return records.replace(index, stored, coder.withValue(record, merged));
  }

  private boolean addAt(int slot, int hash, int tag, RawRecord record) {
    if (!records.add(tag, record)) {
      return false;
    }
    slots[slot] = (long) hash << 32 | records.size();
    return true;
  }

  private boolean growSlots() {
    int capacity = Math.max(FIRST_SLOTS, 2 * slots.length);
    // Reserve half as much again, for the old table while it is copied.
    if (!records.reserve((capacity - slots.length) * (Long.BYTES * 3L / 2))) {
      return false;
    }
    long[] grown = new long[capacity];
    for (long entry : slots) {
      if (entry != 0) {
        int slot = (int) (entry >> 32) & (capacity - 1);
        while (grown[slot] != 0) {
          slot = (slot + 1) & (capacity - 1);
        }
        grown[slot] = entry;
      }
    }
    slots = grown;
    return true;
  }

  /** Empties the buffer and returns its memory. It can be used again. */
  @Override
  public void close() {
    slots = new long[0];
    repeatsKeys = false;
    records.close();
  }
}
