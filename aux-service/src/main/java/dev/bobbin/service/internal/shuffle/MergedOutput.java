package dev.bobbin.service.internal.shuffle;

import static java.util.Comparator.comparingInt;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import dev.bobbin.service.internal.disk.DiskStore;
import dev.bobbin.service.internal.disk.FileRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.SortedMap;
import java.util.stream.IntStream;

/**
 * Many map outputs in one, laid out by partition, so that a reducer's share of them is one long
 * read.
 *
 * <p>It is stored as a map output itself, named {@code shuffle_<shuffle>_<number>_<partitions>},
 * whose partitions are these sections:
 *
 * <ol>
 *   <li>A format tag, each member's map, attempt and length, and a CRC32C. A member's place in this
 *       list is its slot.
 *   <li>For each partition of the members: nothing, or a {@link SizeTable} by slot and then the
 *       members' bytes.
 *   <li>For each possible slot: nothing, or a {@link SizeTable} by partition, so that measuring a
 *       member is one read.
 * </ol>
 */
final class MergedOutput {
  /** All members are open while they are merged. */
  static final int MAX_MEMBERS = 256;

  static final Comparator<BlockId.ShuffleData> ORDER =
      comparingInt(BlockId.ShuffleData::map).thenComparingInt(BlockId.ShuffleData::attempt);

  private static final FormatTag TAG = new FormatTag("a merged Bobbin output", 0x424f4247, 1);
  private static final int MEMBER_BYTES = 2 * Long.BYTES;

  final BlockId.ShuffleData id;
  private final long[] keys;
  private final long[] lengths;

  /** The slots that were removed, whose bytes stay but are never served. Guarded by this. */
  private final BitSet removed = new BitSet();

  private MergedOutput(BlockId.ShuffleData id, long[] keys, long[] lengths) {
    this.id = id;
    this.keys = keys;
    this.lengths = lengths;
  }

  /** The members must be sorted in {@link #ORDER}. */
  static MergedOutput of(
      int shuffle, int number, int partitions, SortedMap<BlockId.ShuffleData, Long> lengths) {
    return new MergedOutput(
        new BlockId.ShuffleData(shuffle, number, partitions),
        lengths.keySet().stream().mapToLong(MergedOutput::keyOf).toArray(),
        lengths.values().stream().mapToLong(Long::longValue).toArray());
  }

  static MergedOutput read(DiskStore store, BlockId.ShuffleData id) throws IOException {
    try (FileRange list = store.getPartitions(id, sections(id.attempt()), 0, 1)) {
      ByteBuffer bytes =
          Checksums.verify(
              list.peek(FormatTag.BYTES + MAX_MEMBERS * MEMBER_BYTES + Checksums.BYTES), id.name());
      TAG.check(bytes, id.name());
      long[] keys = new long[bytes.remaining() / MEMBER_BYTES];
      long[] lengths = new long[keys.length];
      bytes.asLongBuffer().get(keys).get(lengths);
      if (keys.length == 0
          || !IntStream.range(0, keys.length)
              .allMatch(
                  slot ->
                      (int) keys[slot] >= 0
                          && lengths[slot] >= 0
                          && keys[slot] > (slot == 0 ? -1 : keys[slot - 1]))) {
        throw StatusException.corrupt(id.name() + " has an impossible list of members");
      }
      return new MergedOutput(id, keys, lengths);
    }
  }

  ByteBuffer memberList() {
    ByteBuffer bytes =
        TAG.write(ByteBuffer.allocate(FormatTag.BYTES + size() * MEMBER_BYTES + Checksums.BYTES));
    Arrays.stream(keys).forEach(bytes::putLong);
    Arrays.stream(lengths).forEach(bytes::putLong);
    return Checksums.seal(bytes);
  }

  static int sections(int partitions) {
    return 1 + partitions + MAX_MEMBERS;
  }

  int sectionOfPartition(int partition) {
    return 1 + partition;
  }

  int sectionOfSizes(int slot) {
    return 1 + partitions() + slot;
  }

  FileRange open(DiskStore store, int section) throws IOException {
    return store.getPartitions(id, sections(partitions()), section, section + 1);
  }

  int partitions() {
    return id.attempt();
  }

  int size() {
    return keys.length;
  }

  int map(int slot) {
    return (int) (keys[slot] >> 32);
  }

  int attempt(int slot) {
    return (int) keys[slot];
  }

  BlockId.ShuffleData member(int slot) {
    return new BlockId.ShuffleData(id.shuffle(), map(slot), attempt(slot));
  }

  long length(int slot) {
    return lengths[slot];
  }

  /** Returns a negative number unless the output is served from here. */
  int slotOf(BlockId.ShuffleData output) {
    long key = keyOf(output);
    int slot = key < keys[0] || key > keys[keys.length - 1] ? -1 : Arrays.binarySearch(keys, key);
    return slot >= 0 && serves(slot) ? slot : -1;
  }

  synchronized boolean serves(int slot) {
    return !removed.get(slot);
  }

  synchronized void remove(int slot) {
    removed.set(slot);
  }

  synchronized boolean isEmpty() {
    return removed.cardinality() == size();
  }

  private static long keyOf(BlockId.ShuffleData output) {
    return (long) output.map() << 32 | output.attempt();
  }
}
