package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.format.Varints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Encoded records in memory, counted to the byte.
 *
 * <p>Records lie in pages, each after its length. An entry is a long with a tag in its high half
 * and the record's address (page, then offset) in its low half, so ordering the records is sorting
 * an array of numbers. The tag is the partition in a map, and part of the key in a sort.
 */
final class RecordBuffer implements AutoCloseable {
  private static final int OFFSET_BITS = 16;
  private static final int PAGE_BYTES = 1 << OFFSET_BITS;
  private static final int MAX_PAGES = 1 << (31 - OFFSET_BITS);
  private static final int MAX_RECORDS = 1 << 28;
  private static final int FIRST_CAPACITY = 256;
  private static final int PREFETCH_RECORDS = 32;
  private static final int CACHE_LINE_BYTES = 64;

  /** The size of an entry and of its copy while the array grows or is sorted. */
  private static final int BYTES_PER_ENTRY = 2 * Long.BYTES;

  private final Reservation memory;
  private final List<byte[]> pages = new ArrayList<>();
  private byte[] page = new byte[0];
  private int pageUsed;
  private long[] entries = new long[0];
  private int size;

  @SuppressWarnings("UnusedVariable") // It keeps the compiler from dropping the reads.
  private int prefetched;

  RecordBuffer(Reservation memory) {
    this.memory = memory;
  }

  int size() {
    return size;
  }

  /** Adds a record, or returns false if a spill is needed first. An empty buffer takes any. */
  boolean add(int tag, RawRecord record) {
    if (size == entries.length && !growEntries()) {
      return false;
    }
    int address = append(record);
    if (address >= 0) {
      entries[size++] = entry(tag, address);
    }
    return address >= 0;
  }

  /** Replaces an entry's record, or returns false if there is no room. */
  boolean replace(int index, RawRecord old, RawRecord record) {
    if (old.length() == record.length()) {
      System.arraycopy(record.array, record.start, old.array, old.start, record.length());
      return true;
    }
    int address = append(record);
    if (address >= 0) {
      entries[index] = entry(tag(index), address);
    }
    return address >= 0;
  }

  int tag(int index) {
    return (int) (entries[index] >> 32);
  }

  void setTag(int index, int tag) {
    entries[index] = entry(tag, (int) entries[index]);
  }

  /** Points {@code view} at a record. */
  RawRecord get(int index, RawRecord view) {
    return at(entries[index], view);
  }

  RawRecord at(long entry, RawRecord view) {
    byte[] holder = pages.get((int) entry >>> OFFSET_BITS);
    int offset = (int) entry & (PAGE_BYTES - 1);
    int length = Varints.readInt(holder, offset);
    int start = offset + Varints.size(length);
    return view.wrap(holder, start, start + length);
  }

  /**
   * Touches the next few records at intervals, so that their cache misses overlap. Call it for each
   * entry of a walk in sorted order.
   */
  void prefetch(int index, int end) {
    if (index % PREFETCH_RECORDS == 0) {
      int sum = 0;
      for (int i = index; i < Math.min(end, index + PREFETCH_RECORDS); i++) {
        sum += touch(entries[i], 3);
      }
      prefetched += sum;
    }
  }

  /** Touches the records of the first {@code count} of these entries. */
  void prefetch(int[] indexes, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
      sum += touch(entries[indexes[i]], 1);
    }
    prefetched += sum;
  }

  private int touch(long entry, int lines) {
    byte[] holder = pages.get((int) entry >>> OFFSET_BITS);
    int sum = 0;
    for (int line = 0; line < lines; line++) {
      int offset = ((int) entry & (PAGE_BYTES - 1)) + line * CACHE_LINE_BYTES;
      sum += holder[Math.min(holder.length - 1, offset)];
    }
    return sum;
  }

  /** Returns the entries, of which the first {@link #size} are in use, for sorting in place. */
  long[] entries() {
    return entries;
  }

  /** Orders the records by tag, which is below {@code tags}, keeping their order within each. */
  void sortByTag(int tags) {
    int[] starts = new int[tags + 1];
    for (int i = 0; i < size; i++) {
      starts[tag(i) + 1]++;
    }
    for (int tag = 0; tag < tags; tag++) {
      starts[tag + 1] += starts[tag];
    }
    long[] sorted = new long[size];
    for (int i = 0; i < size; i++) {
      sorted[starts[tag(i)]++] = entries[i];
    }
    entries = sorted;
  }

  /** Steps through the records in their present order. Closing the cursor empties the buffer. */
  RecordCursor cursor() {
    RawRecord view = new RawRecord();
    return new RecordCursor() {
      private int index;

      @Override
      public @Nullable RawRecord next() {
        prefetch(index, size);
        return index < size ? get(index++, view) : null;
      }

      @Override
      public void close() {
        RecordBuffer.this.close();
      }
    };
  }

  /** Reserves memory for a related structure, or returns false if a spill is needed first. */
  boolean reserve(long bytes) {
    if (size == 0) {
      memory.grow(bytes);
      return true;
    }
    return memory.tryGrow(bytes);
  }

  /** Drops the records and returns their memory. The buffer can be used again. */
  @Override
  public void close() {
    pages.clear();
    page = new byte[0];
    pageUsed = 0;
    entries = new long[0];
    size = 0;
    memory.close();
  }

  private boolean growEntries() {
    int capacity = Math.max(FIRST_CAPACITY, size + size / 2);
    if (capacity > MAX_RECORDS || !reserve((long) (capacity - size) * BYTES_PER_ENTRY)) {
      return false;
    }
    entries = Arrays.copyOf(entries, capacity);
    return true;
  }

  /** Appends a record and returns its address, or -1. A large record gets a page of its own. */
  private int append(RawRecord record) {
    int needed = Varints.size(record.length()) + record.length();
    if (needed > page.length - pageUsed) {
      int pageBytes = needed > PAGE_BYTES / 4 ? needed : PAGE_BYTES;
      if (pages.size() == MAX_PAGES || !reserve(pageBytes)) {
        return -1;
      }
      page = new byte[pageBytes];
      pages.add(page);
      pageUsed = 0;
    }
    int address = (pages.size() - 1) << OFFSET_BITS | pageUsed;
    int start = Varints.write(record.length(), page, pageUsed);
    System.arraycopy(record.array, record.start, page, start, record.length());
    pageUsed += needed;
    return address;
  }

  private static long entry(int tag, int address) {
    return (long) tag << 32 | address;
  }
}
