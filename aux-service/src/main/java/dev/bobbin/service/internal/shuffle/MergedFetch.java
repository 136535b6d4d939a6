package dev.bobbin.service.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.service.internal.disk.DiskStore;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The part of a fetch that one {@link MergedOutput} answers. The headers of members that lie side
 * by side go first, so that their bytes can follow as one range.
 */
final class MergedFetch implements AutoCloseable {
  final MergedOutput merged;
  private final DiskStore store;
  private final BitSet wanted;
  private final int end;

  /** For each slot, the partition up to which it has had headers. */
  private final int[] announced;

  private int partition;
  private @Nullable FileRange rest;
  private long[] lengths = new long[0];
  private int slot;

  /** What is still to be left out of the bytes of the one member that is wanted. */
  private long skip;

  MergedFetch(DiskStore store, MergedOutput merged, BitSet wanted, int start, int end, long skip) {
    this.skip = skip;
    this.store = store;
    this.merged = merged;
    this.wanted = wanted;
    this.end = end;
    announced = new int[merged.size()];
    Arrays.fill(announced, start);
    partition = start - 1;
  }

  /**
   * Writes the next headers, and returns the bytes that they announce; or returns null, closed, at
   * the end.
   */
  @Nullable FileRange next(Batch batch) throws IOException {
    while (true) {
      for (; slot < lengths.length && !needsHeader(slot); slot++) {
        requireNonNull(rest).skip(lengths[slot]);
      }
      if (slot < lengths.length) {
        return announceRun(batch);
      }
      close();
      if (++partition == end) {
        return null;
      }
      int section = merged.sectionOfPartition(partition);
      rest = merged.open(store, section);
      lengths = SizeTable.read(rest, merged.size(), section, merged.id);
      slot = 0;
    }
  }

  /**
   * A member's empty partitions are covered by its next header, and the last partition always has
   * one.
   */
  private boolean needsHeader(int member) {
    return wanted.get(member) && (lengths[member] > 0 || partition == end - 1);
  }

  private FileRange announceRun(Batch batch) {
    byte[] header = new byte[SegmentHeader.MAX_BYTES];
    long bytes = 0;
    for (boolean more = true; more; ) {
      int member = slot++;
      long skipped = Math.min(skip, lengths[member]);
      requireNonNull(rest).skip(skipped);
      lengths[member] -= skipped;
      skip -= skipped;
      while (slot < lengths.length && lengths[slot] == 0 && !needsHeader(slot)) {
        slot++;
      }
      more = slot < lengths.length && needsHeader(slot);
      batch.write(
          header,
          0,
          new SegmentHeader(
                  merged.map(member), announced[member], partition + 1, lengths[member], more)
              .write(header, 0));
      announced[member] = partition + 1;
      bytes += lengths[member];
      batch.countBlock();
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
