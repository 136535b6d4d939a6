package dev.bobbin.job.internal.schedule;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.wire.Digest;
import java.nio.ByteBuffer;
import java.util.Objects;

/** The digest that each partition of a shuffle, cache or result had when first computed. */
final class Digests {
  /** A slot holds a byte that says whether it is set, then the hash, sum and tolerance. */
  private static final int SLOT_BYTES = 1 + 3 * Long.BYTES;

  private static final long NONE = -1;

  private final LineageFile file;
  private final int partitions;

  @GuardedBy("this")
  private long offset = NONE;

  Digests(LineageFile file, int partitions) {
    this.file = file;
    this.partitions = partitions;
  }

  /** Returns whether a digest equals the recorded one. The first for a partition is recorded. */
  synchronized boolean matches(int partition, Digest digest) {
    long position = slotOf(partition);
    ByteBuffer slot = ByteBuffer.wrap(Io.call(() -> file.read(position, SLOT_BYTES)));
    if (slot.get() == 0) {
      put(partition, digest);
      return true;
    }
    Digest.Builder recorded =
        Digest.newBuilder()
            .setHash(slot.getLong())
            .setSum(slot.getDouble())
            .setTolerance(slot.getDouble());
    return DigestEncoder.same(recorded.build(), digest);
  }

  synchronized void put(int partition, Digest digest) {
    long position = slotOf(partition);
    ByteBuffer slot = ByteBuffer.allocate(SLOT_BYTES).put((byte) 1);
    slot.putLong(digest.getHash()).putDouble(digest.getSum()).putDouble(digest.getTolerance());
    Io.run(() -> file.write(position, slot.array()));
  }

  synchronized void clear() {
    offset = NONE;
  }

  @GuardedBy("this")
  private long slotOf(int partition) {
    if (offset == NONE) {
      offset = Io.call(() -> file.allocate((long) partitions * SLOT_BYTES));
    }
    return offset + (long) Objects.checkIndex(partition, partitions) * SLOT_BYTES;
  }
}
