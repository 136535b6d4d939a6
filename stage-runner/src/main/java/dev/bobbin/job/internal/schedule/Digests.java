package dev.bobbin.job.internal.schedule;

import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.protocol.internal.wire.Digest;
import java.nio.ByteBuffer;
import java.util.Objects;

/** The digest that each partition of some data had when it was first computed. */
final class Digests {
  /** Whether there is one, and then its three numbers. */
  private static final int SLOT_BYTES = 1 + 3 * Long.BYTES;

  private static final long NONE = -1;

  private final LineageFile file;
  private final int partitions;
  private long offset = NONE;

  Digests(LineageFile file, int partitions) {
    this.file = file;
    this.partitions = partitions;
  }

  /** Returns whether this is the partition's digest. If it has none yet, this becomes it. */
  synchronized boolean matches(int partition, Digest digest) {
    ByteBuffer slot = ByteBuffer.wrap(file.read(slotOf(partition), SLOT_BYTES));
    if (slot.get() == 0) {
      put(partition, digest);
      return true;
    }
    return DigestEncoder.same(
        Digest.newBuilder()
            .setHash(slot.getLong())
            .setSum(slot.getDouble())
            .setTolerance(slot.getDouble())
            .build(),
        digest);
  }

  synchronized void put(int partition, Digest digest) {
    file.write(
        slotOf(partition),
        ByteBuffer.allocate(SLOT_BYTES)
            .put((byte) 1)
            .putLong(digest.getHash())
            .putDouble(digest.getSum())
            .putDouble(digest.getTolerance())
            .array());
  }

  synchronized void clear() {
    offset = NONE;
  }

  private long slotOf(int partition) {
    if (offset == NONE) {
      offset = file.allocate((long) partitions * SLOT_BYTES);
    }
    return offset + (long) Objects.checkIndex(partition, partitions) * SLOT_BYTES;
  }
}
