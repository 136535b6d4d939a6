package dev.bobbin.executor.internal.format;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Encoder;
import dev.bobbin.protocol.internal.wire.Digest;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.function.BiConsumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Sums up records, so that a second computation of them can be compared with the first.
 *
 * <p>A correct job gets its input in another order each time. So order counts neither among records
 * nor among the elements of a list, and floating-point numbers, whose sums depend on order, are
 * compared only roughly. A user's codec does not say where its lists are, so all that it writes for
 * one value counts as one unordered list.
 *
 * <p>Each part of a record adds a term to a hash, or a number to a sum. When the part ends its hash
 * is mixed, which ties its terms together, and its sum gets a weight that this hash chooses, which
 * ties the numbers to them.
 */
public final class DigestEncoder implements Encoder {
  /** The relative error that is put down to rounding. It serves as an absolute one near zero. */
  private static final double DOUBLE_ERROR = 1e-7;

  private static final double FLOAT_ERROR = 1e-3;

  /** A memo is worth keeping from one record to the next for an object of this many parts. */
  private static final int MANY_PARTS = 1024;

  private static final int MAX_KEPT_MEMOS = 16;

  /** Objects that are nested deeper than this are left out, so that the stack suffices. */
  private static final int MAX_DEPTH = 200;

  /** What one object added. */
  private record Memo(long hash, double sum, double variance, long parts) {}

  /** It is weak, since records that did not fit in memory must not stay there. */
  private record Kept(WeakReference<Object> object, Memo memo) {}

  private static final Memo CYCLE = new Memo(1, 0, 0, 0);

  private final boolean immutableRecords;
  private final CRC32C crc = new CRC32C();
  private final Deque<Kept> kept = new ArrayDeque<>();
  private @Nullable IdentityHashMap<Object, Memo> seen;
  private long hash;
  private double sum;
  private double variance;
  private double leastTolerance;
  private long parts;
  private int depth;

  /** With {@code immutableRecords}, a large object that many records share is read only once. */
  public DigestEncoder(boolean immutableRecords) {
    this.immutableRecords = immutableRecords;
  }

  /** Adds a record. {@code label} stands for what goes with it, such as its key. */
  public <T> void addRecord(long label, T value, Codec<T> codec) {
    long hashBefore = hash;
    double sumBefore = sum;
    try {
      addPart(label, value, codec::encode);
    } catch (RuntimeException refused) {
      // A cache may hold records that its codec refuses, as long as they stay in memory.
      hash = hashBefore + mix(label);
      sum = sumBefore;
    }
    seen = null;
    depth = 0;
  }

  /** Adds an element of a list, or with a label of its own a field. */
  public <T> void addPart(long label, T value, BiConsumer<T, DigestEncoder> contents) {
    long outerHash = hash;
    double outerSum = sum;
    hash = mix(label);
    sum = 0;
    contents.accept(value, this);
    long mixed = mix(hash);
    hash = outerHash + mixed;
    sum = sum == 0 ? outerSum : outerSum + sum * weight(mixed);
    parts++;
  }

  /** Adds an object that may be reached again, by a cycle or because it is shared. */
  public void addObject(Object object, BiConsumer<Object, DigestEncoder> contents) {
    Memo memo = depth == MAX_DEPTH ? CYCLE : keptMemoOf(object);
    if (memo == null) {
      if (seen == null) {
        seen = new IdentityHashMap<>(4);
      }
      memo = seen.putIfAbsent(object, CYCLE);
      if (memo == null) {
        seen.put(object, measure(object, contents));
        return;
      }
    }
    hash += memo.hash();
    sum += memo.sum();
    variance += memo.variance();
  }

  private @Nullable Memo keptMemoOf(Object object) {
    for (Kept large : kept) {
      if (large.object().refersTo(object)) {
        return large.memo();
      }
    }
    return null;
  }

  private Memo measure(Object object, BiConsumer<Object, DigestEncoder> contents) {
    Memo outer = new Memo(hash, sum, variance, parts);
    hash = 0;
    sum = 0;
    variance = 0;
    depth++;
    contents.accept(object, this);
    depth--;
    Memo memo = new Memo(hash, sum, variance, parts - outer.parts());
    hash += outer.hash();
    sum += outer.sum();
    variance += outer.variance();
    if (immutableRecords && memo.parts() >= MANY_PARTS) {
      if (kept.size() == MAX_KEPT_MEMOS) {
        kept.remove();
      }
      kept.add(new Kept(new WeakReference<>(object), memo));
      // Its parts are not counted again for the object that holds it, which may not be shared.
      parts = outer.parts();
    }
    return memo;
  }

  public Digest digest() {
    return Digest.newBuilder()
        .setHash(hash)
        .setSum(sum)
        .setTolerance(Math.sqrt(variance) + leastTolerance)
        .build();
  }

  /** Returns whether two digests are of the same records, as far as rounding lets one tell. */
  public static boolean same(Digest first, Digest second) {
    return first.getHash() == second.getHash()
        && Math.abs(first.getSum() - second.getSum())
            <= first.getTolerance() + second.getTolerance();
  }

  @Override
  public void writeByte(int value) {
    writeLong((byte) value);
  }

  @Override
  public void writeInt(int value) {
    writeLong(value);
  }

  @Override
  public void writeSize(int size) {
    writeLong(size);
  }

  @Override
  public void writeLong(long value) {
    hash += mix(~value);
    parts++;
  }

  @Override
  public void writeDouble(double value) {
    addNumber(value, DOUBLE_ERROR);
  }

  public void writeFloat(float value) {
    addNumber(value, FLOAT_ERROR);
  }

  private void addNumber(double value, double error) {
    if (!Double.isFinite(value)) {
      writeLong(Double.doubleToLongBits(value));
      return;
    }
    // The logarithm keeps a large number from hiding small ones, and tells vectors of one total
    // apart.
    double size = Math.abs(value);
    double rounding = error * size / (1 + size);
    sum += Math.copySign(Math.log(1 + size), value);
    variance += rounding * rounding;
    leastTolerance = Math.max(leastTolerance, error);
    writeLong(0);
  }

  @Override
  public void writeRaw(byte[] bytes, int offset, int length) {
    parts += length / Long.BYTES;
    crc.reset();
    crc.update(bytes, offset, length);
    writeLong((long) length << 32 | crc.getValue());
  }

  @Override
  public void writeBytes(byte[] bytes) {
    writeRaw(bytes, 0, bytes.length);
  }

  @Override
  public void writeString(String text) {
    writeLong((long) text.length() << 32 ^ text.hashCode());
  }

  private static long mix(long value) {
    long mixed = (value + 1) * 0x9e3779b97f4a7c15L;
    mixed = (mixed ^ (mixed >>> 32)) * 0xd6e8feb86659fd93L;
    return mixed ^ (mixed >>> 32);
  }

  /** Returns a number between a half and one, of either sign. */
  private static double weight(long bits) {
    return Double.longBitsToDouble((bits & 0x800f_ffff_ffff_ffffL) | 0x3fe0_0000_0000_0000L);
  }
}
