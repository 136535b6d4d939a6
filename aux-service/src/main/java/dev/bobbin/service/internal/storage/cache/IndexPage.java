package dev.bobbin.service.internal.storage.cache;

import dev.bobbin.protocol.internal.StatusException;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/**
 * Where up to 512 consecutive partitions lie in a data file. Indexes are read and cached by page,
 * so a look-up costs the same however many partitions there are.
 */
public final class IndexPage {
  public static final int PARTITIONS = 512;

  private final int number;
  private final int partitions;
  private final long[] offsets;

  /** How many numbers each partition has: its start, or its start, end and raw length. */
  private final int stride;

  private IndexPage(int number, int partitions, long[] offsets, int stride) {
    this.stride = stride;
    this.number = number;
    this.partitions = partitions;
    this.offsets = offsets;
  }

  public static int numberFor(int partition) {
    return partition / PARTITIONS;
  }

  public int number() {
    return number;
  }

  /** Returns how many partitions the whole output has. */
  public int partitions() {
    return partitions;
  }

  public long start(int partition) {
    return offsets[partition % PARTITIONS * stride];
  }

  public long end(int partition) {
    return offsets[partition % PARTITIONS * stride + 1];
  }

  /** Returns a partition's length before compression, where the index has that, or else after. */
  public long rawLength(int partition) {
    return stride == 1
        ? end(partition) - start(partition)
        : offsets[partition % PARTITIONS * stride + 2];
  }

  int offsetBytes() {
    return offsets.length * Long.BYTES;
  }

  /**
   * Checks offsets that were read from an index, and returns them as a page.
   *
   * @param page an {@code i64} for the start of each partition, and one for the end of the last
   */
  public static IndexPage of(
      ByteBuffer page, int number, int partitions, long dataLength, Object name) {
    long[] offsets = new long[page.remaining() / Long.BYTES];
    page.asLongBuffer().get(offsets);
    if (!areValid(offsets, (long) number * PARTITIONS, partitions, dataLength)) {
      throw StatusException.corrupt(name + " has offsets that do not fit its data file");
    }
    return new IndexPage(number, partitions, offsets, 1);
  }

  /**
   * Checks the entries of an index whose partitions need not adjoin, and returns them as a page.
   *
   * @param entries for each partition its start, its raw length and its length in the file
   */
  public static IndexPage ofSegments(
      long[] entries, int number, int partitions, long dataLength, Object name) {
    long[] offsets = new long[entries.length];
    for (int i = 0; i < entries.length; i += 3) {
      long length = entries[i + 2];
      long start = length == 0 ? 0 : entries[i];
      if (start < 0 || entries[i + 1] < 0 || length < 0 || length > dataLength - start) {
        throw StatusException.corrupt(name + " has offsets that do not fit its data file");
      }
      offsets[i] = start;
      offsets[i + 1] = start + length;
      offsets[i + 2] = entries[i + 1];
    }
    return new IndexPage(number, partitions, offsets, 3);
  }

  /** Returns whether these can be the offsets of a page that starts at partition {@code first}. */
  private static boolean areValid(long[] offsets, long first, int partitions, long dataLength) {
    int count = offsets.length - 1;
    if (count < 1 || count != Math.min(PARTITIONS, partitions - first)) {
      return false;
    }
    return (first == 0 ? offsets[0] == 0 : offsets[0] >= 0)
        && (first + count == partitions
            ? offsets[count] == dataLength
            : offsets[count] <= dataLength)
        && IntStream.range(0, count).allMatch(i -> offsets[i] <= offsets[i + 1]);
  }
}
