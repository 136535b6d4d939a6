package dev.bobbin.service.internal.output;

import static java.util.Comparator.comparingInt;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.SortedMap;

/**
 * The members of a merged file: many map outputs laid out by partition, so that a reducer's share
 * of them is one long read.
 *
 * <p>The file is divided by its index into these sections:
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
  /** Bounds the open files of a merge, which reads all members at once. */
  static final int MAX_MEMBERS = 256;

  static final Comparator<BlockId.ShuffleData> ORDER =
      comparingInt(BlockId.ShuffleData::map).thenComparingInt(BlockId.ShuffleData::attempt);

  private static final FormatTag TAG = new FormatTag("a merged Bobbin output", 0x424f4247, 1);
  private static final int MEMBER_BYTES = 2 * Long.BYTES;

  final MergedId id;
  private final long[] keys;
  private final long[] lengths;

  /** The slots that were removed. Their bytes stay in the file, but are not served. */
  @GuardedBy("this")
  private final BitSet removed = new BitSet();

  private MergedOutput(MergedId id, long[] keys, long[] lengths) {
    this.id = id;
    this.keys = keys;
    this.lengths = lengths;
  }

  /** Describes a file that is yet to be written. The members must be sorted in {@link #ORDER}. */
  static MergedOutput of(MergedId id, SortedMap<BlockId.ShuffleData, Long> lengths) {
    return new MergedOutput(
        id,
        lengths.keySet().stream().mapToLong(MergedOutput::keyOf).toArray(),
        lengths.values().stream().mapToLong(Long::longValue).toArray());
  }

  static MergedOutput read(MergedStore store, MergedId id) throws IOException {
    try (FileRange list = store.openSection(id, 0)) {
      int maxBytes = FormatTag.BYTES + MAX_MEMBERS * MEMBER_BYTES + Checksums.BYTES;
      ByteBuffer bytes = Checksums.verify(list.peek(maxBytes), id);
      TAG.check(bytes, id);
      long[] keys = new long[bytes.remaining() / MEMBER_BYTES];
      long[] lengths = new long[keys.length];
      bytes.asLongBuffer().get(keys).get(lengths);
      boolean valid = keys.length > 0;
      for (int slot = 0; slot < keys.length; slot++) {
        long previous = slot == 0 ? -1 : keys[slot - 1];
        valid &= keys[slot] > previous && (int) keys[slot] >= 0 && lengths[slot] >= 0;
      }
      if (!valid) {
        throw StatusException.corrupt(id + " has an impossible list of members");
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

  int partitions() {
    return id.partitions();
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

  /** Returns an output's slot, or -1 if it is not served from this file. */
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
