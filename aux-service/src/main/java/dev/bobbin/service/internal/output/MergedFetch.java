package dev.bobbin.service.internal.output;

import static java.util.Objects.requireNonNull;

import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The part of a fetch that one merged file answers. Members that lie side by side are announced
 * together, so that their bytes can follow as one range.
 */
final class MergedFetch implements AutoCloseable {
  final MergedOutput merged;
  private final MergedStore store;
  private final BitSet wanted;
  private final int end;

  /** For each slot, the partition up to which its segments have been announced. */
  private final int[] announced;

  private int partition;
  private @Nullable FileRange rest;
  private long[] lengths = new long[0];
  private int slot;

  /** The bytes still to be skipped, in a resumed fetch of a single member. */
  private long skip;

  MergedFetch(
      MergedStore store, MergedOutput merged, BitSet wanted, int start, int end, long skip) {
    this.store = store;
    this.merged = merged;
    this.wanted = wanted;
    this.end = end;
    this.skip = skip;
    announced = new int[merged.size()];
    Arrays.fill(announced, start);
    partition = start - 1;
  }

  /** Announces the next segments and returns their bytes, or closes itself and returns null. */
  @Nullable FileRange next(ShuffleFetch.Listener listener) throws IOException {
    while (true) {
      for (; slot < lengths.length && !hasSegment(slot); slot++) {
        requireNonNull(rest).skip(lengths[slot]);
      }
      if (slot < lengths.length) {
        return announceRun(listener);
      }
      close();
      if (++partition == end) {
        return null;
      }
      int section = merged.sectionOfPartition(partition);
      rest = store.openSection(merged.id, section);
      lengths = SizeTable.read(rest, merged.size(), section, merged.id);
      slot = 0;
    }
  }

  /**
   * Returns whether a member has a segment that ends here. Its empty partitions are covered by its
   * next segment, and the last partition always ends one.
   */
  private boolean hasSegment(int member) {
    return wanted.get(member) && (lengths[member] > 0 || partition == end - 1);
  }

  private FileRange announceRun(ShuffleFetch.Listener listener) {
    long bytes = 0;
    for (boolean more = true; more; ) {
      int member = slot++;
      long skipped = Math.min(skip, lengths[member]);
      requireNonNull(rest).skip(skipped);
      lengths[member] -= skipped;
      skip -= skipped;
      while (slot < lengths.length && lengths[slot] == 0 && !hasSegment(slot)) {
        slot++;
      }
      more = slot < lengths.length && hasSegment(slot);
      listener.segment(merged.map(member), announced[member], partition + 1, lengths[member], more);
      announced[member] = partition + 1;
      bytes += lengths[member];
    }
    return requireNonNull(rest).take(bytes);
  }

  @Override
  public void close() {
    if (rest != null) {
      rest.close();
      rest = null;
    }
  }
}
