package dev.bobbin.executor.internal.shuffle;

import java.util.Arrays;

/**
 * Sorts a {@link RecordBuffer} by key. It copies four bytes of each key into the entry's tag and
 * sorts the entries as numbers; each run that ties is then sorted on the next four. So most of the
 * work touches one dense array and no record. Equal keys keep the order of their addresses.
 */
final class KeySorter {
  /** Shorter runs are sorted by comparing whole keys. */
  private static final int SMALL_RUN = 8;

  private final RecordBuffer buffer;
  private final long[] entries;
  private final RawRecord left = new RawRecord();
  private final RawRecord right = new RawRecord();

  private KeySorter(RecordBuffer buffer) {
    this.buffer = buffer;
    entries = buffer.entries();
  }

  static void sort(RecordBuffer buffer) {
    new KeySorter(buffer).sort(0, buffer.size(), 0);
  }

  /** Sorts entries whose keys, padded with zeros, agree on their first {@code depth} bytes. */
  private void sort(int from, int to, int depth) {
    while (to - from > SMALL_RUN) {
      boolean anyBytesLeft = tagWithKeyBytes(from, to, depth);
      if (!anyBytesLeft) {
        // These keys differ only in their number of trailing zeros, so sort them by length.
        for (int i = from; i < to; i++) {
          buffer.setTag(i, buffer.get(i, left).keyLength());
        }
      }
      Arrays.sort(entries, from, to);
      if (!anyBytesLeft) {
        return;
      }
      depth += Integer.BYTES;
      // The longest run is left to this loop, which keeps the recursion logarithmic.
      int longestFrom = from;
      int longestTo = from;
      for (int start = from, end; start < to; start = end) {
        end = endOfRun(start, to);
        if (end - start > longestTo - longestFrom) {
          sort(longestFrom, longestTo, depth);
          longestFrom = start;
          longestTo = end;
        } else {
          sort(start, end, depth);
        }
      }
      from = longestFrom;
      to = longestTo;
    }
    insertionSort(from, to);
  }

  private int endOfRun(int start, int to) {
    int end = start + 1;
    while (end < to && buffer.tag(end) == buffer.tag(start)) {
      end++;
    }
    return end;
  }

  /** Tags each entry with its key's four bytes at this depth. Returns whether any key has some. */
  private boolean tagWithKeyBytes(int from, int to, int depth) {
    boolean any = false;
    for (int i = from; i < to; i++) {
      buffer.prefetch(i, to);
      RawRecord record = buffer.get(i, left);
      int available = record.keyLength() - depth;
      int bytes = 0;
      for (int b = 0; b < Integer.BYTES; b++) {
        bytes = bytes << 8 | (b < available ? record.array[record.keyStart + depth + b] & 0xff : 0);
      }
      buffer.setTag(i, bytes ^ Integer.MIN_VALUE);
      any |= available > 0;
    }
    return any;
  }

  private void insertionSort(int from, int to) {
    for (int i = from + 1; i < to; i++) {
      long entry = entries[i];
      buffer.at(entry, left);
      int j = i;
      for (; j > from && buffer.at(entries[j - 1], right).compareKey(left) > 0; j--) {
        entries[j] = entries[j - 1];
      }
      entries[j] = entry;
    }
  }
}
