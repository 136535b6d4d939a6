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

  private IndexPage(int number, int partitions, long[] offsets) {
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
    return offsets[partition % PARTITIONS];
  }

  public long end(int partition) {
    return offsets[partition % PARTITIONS + 1];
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
    return new IndexPage(number, partitions, offsets);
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
