package dev.bobbin.executor.internal.memory;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the heap that a sequence of records takes, by walking their object graphs.
 *
 * <p>It remembers visited objects in two generations of a few thousand, and moves one that it meets
 * again to the newer. So an often shared object is counted once. A rarely shared one may be counted
 * again, which errs on the high side.
 */
public final class SizeEstimator {

  private static final int GENERATION_SIZE = 8192;

  private final Deque<Object> pending = new ArrayDeque<>();
  private Set<Object> seen = newSet();
  private Set<Object> seenEarlier = newSet();
  private long total;

  private boolean leavesAreShared = true;

  /**
   * Returns the size of all that a value reaches.
   *
   * @param leavesAreShared false to count a string or a number once for each reference, as it is
   *     when a typed codec has decoded it
   */
  public static long of(Object value, boolean leavesAreShared) {
    SizeEstimator estimator = new SizeEstimator();
    estimator.leavesAreShared = leavesAreShared;
    return estimator.measure(value);
  }

  /** Returns the size of all that the record reaches, except objects counted recently. */
  long measure(Object record) {
    if (record instanceof byte[]) {
      // Skip tracking: byte arrays are rarely shared, and hashing one costs more than making it.
      return ObjectLayout.of(byte[].class).sizeOf(record);
    }
    if (seen.size() >= GENERATION_SIZE) {
      seenEarlier = seen;
      seen = newSet();
    }
    total = 0;
    visit(record);
    for (Object next; (next = pending.poll()) != null; ) {
      if (next instanceof Object[] array) {
        for (Object element : array) {
          visit(element);
        }
      } else {
        for (UnaryOperator<@Nullable Object> field :
            ObjectLayout.of(next.getClass()).references()) {
          visit(field.apply(next));
        }
      }
    }
    return total;
  }

  private void visit(@Nullable Object object) {
    if (object == null) {
      return;
    }
    ObjectLayout layout = ObjectLayout.of(object.getClass());
    if (!leavesAreShared && layout.isLeaf() && !isCanonical(object)) {
      total += layout.sizeOf(object);
      return;
    }
    // A leaf cannot close a cycle, so a huge record need not remember all of them.
    boolean skipTracking = layout.isLeaf() && seen.size() >= 2 * GENERATION_SIZE;
    if ((skipTracking ? !seen.contains(object) : seen.add(object))
        && !seenEarlier.contains(object)) {
      total += layout.sizeOf(object);
      if (!layout.isLeaf()) {
        pending.push(object);
      }
    }
  }

  /** Returns whether boxing this value always gives the same object. */
  private static boolean isCanonical(Object leaf) {
    return leaf instanceof Boolean
        || ((leaf instanceof Integer || leaf instanceof Long)
            && Math.abs(((Number) leaf).longValue()) <= Byte.MAX_VALUE);
  }

  private static Set<Object> newSet() {
    return Collections.newSetFromMap(new IdentityHashMap<>());
  }
}
