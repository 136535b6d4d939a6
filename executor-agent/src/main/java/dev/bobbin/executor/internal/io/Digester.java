package dev.bobbin.executor.internal.io;

import dev.bobbin.protocol.internal.wire.Digest;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.function.BiConsumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Computes a digest of records, so that a recomputation can be compared with the original.
 *
 * <p>A correct job gets its input in a different order each time. So the digest ignores the order
 * of records and of list elements, and compares floating-point numbers only approximately, since
 * their sums depend on order. A user's codec does not mark its lists, so all that it writes for one
 * value counts as one unordered list.
 *
 * <p>Each value adds a term to a hash or, if it is floating-point, to a sum. When a part of a
 * record ends, its hash is mixed, which binds its terms together. Its sum is weighted by that hash,
 * which binds the numbers to those terms.
 */
public abstract class Digester {
  /** The relative error that counts as rounding. Near zero it is used as an absolute error. */
  private static final double DOUBLE_ERROR = 1e-7;

  private static final double FLOAT_ERROR = 1e-3;

  /** An object with at least this many parts has its memo cached across records. */
  private static final int MIN_PARTS_TO_CACHE = 1024;

  private static final int MAX_CACHED_MEMOS = 16;

  /** Objects that are nested deeper than this are left out, so that the stack suffices. */
  private static final int MAX_DEPTH = 200;

  /** One object's contribution to the digest. */
  private record Memo(long hash, double sum, double variance, long parts) {}

  /** A memo with a weak key, so that it does not retain a record that did not fit in memory. */
  private record CachedMemo(WeakReference<Object> object, Memo memo) {}

  private static final Memo CYCLE = new Memo(1, 0, 0, 0);

  private final boolean immutableRecords;
  private final CRC32C crc = new CRC32C();
  private final Deque<CachedMemo> cachedMemos = new ArrayDeque<>();
  private @Nullable IdentityHashMap<Object, Memo> seen;
  private long hash;
  private double sum;
  private double variance;
  private double minTolerance;
  private long parts;
  private int depth;

  protected Digester(boolean immutableRecords) {
    this.immutableRecords = immutableRecords;
  }

  /** Adds a record. If {@code contents} throws, only the label counts. */
  protected final <T> void addRecordWith(long label, T value, BiConsumer<T, Digester> contents) {
    long hashBefore = hash;
    double sumBefore = sum;
    try {
      addPart(label, value, contents);
    } catch (RuntimeException refused) {
      // A cache may hold records that its codec refuses, as long as they stay in memory.
      hash = hashBefore + mix(label);
      sum = sumBefore;
    }
    seen = null;
    depth = 0;
  }

  /** Adds a part of a value. List elements share a label, and each field has its own. */
  public <T> void addPart(long label, T value, BiConsumer<T, Digester> contents) {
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
  public void addObject(Object object, BiConsumer<Object, Digester> contents) {
    Memo memo = depth == MAX_DEPTH ? CYCLE : cachedMemoOf(object);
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

  private @Nullable Memo cachedMemoOf(Object object) {
    for (CachedMemo large : cachedMemos) {
      if (large.object().refersTo(object)) {
        return large.memo();
      }
    }
    return null;
  }

  private Memo measure(Object object, BiConsumer<Object, Digester> contents) {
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
    if (immutableRecords && memo.parts() >= MIN_PARTS_TO_CACHE) {
      if (cachedMemos.size() == MAX_CACHED_MEMOS) {
        cachedMemos.remove();
      }
      cachedMemos.add(new CachedMemo(new WeakReference<>(object), memo));
      // Do not count these parts towards the enclosing object, which may not be shared.
      parts = outer.parts();
    }
    return memo;
  }

  public Digest digest() {
    return Digest.newBuilder()
        .setHash(hash)
        .setSum(sum)
        .setTolerance(Math.sqrt(variance) + minTolerance)
        .build();
  }

  /** Returns whether two digests are of the same records, within rounding error. */
  public static boolean same(Digest first, Digest second) {
    return first.getHash() == second.getHash()
        && Math.abs(first.getSum() - second.getSum())
            <= first.getTolerance() + second.getTolerance();
  }

  public final void writeByte(int value) {
    writeLong((byte) value);
  }

  public final void writeInt(int value) {
    writeLong(value);
  }

  public final void writeSize(int size) {
    writeLong(size);
  }

  public final void writeLong(long value) {
    hash += mix(~value);
    parts++;
  }

  public final void writeDouble(double value) {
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
    // The logarithm keeps large numbers from hiding small ones, and separates equal totals.
    double size = Math.abs(value);
    double rounding = error * size / (1 + size);
    sum += Math.copySign(Math.log(1 + size), value);
    variance += rounding * rounding;
    minTolerance = Math.max(minTolerance, error);
    writeLong(0);
  }

  public final void writeRaw(byte[] bytes, int offset, int length) {
    parts += length / Long.BYTES;
    crc.reset();
    crc.update(bytes, offset, length);
    writeLong((long) length << 32 | crc.getValue());
  }

  public final void writeBytes(byte[] bytes) {
    writeRaw(bytes, 0, bytes.length);
  }

  public final void writeString(String text) {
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
