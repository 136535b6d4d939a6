package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.executor.internal.io.LazyIterator;
import dev.bobbin.storage.ShuffleReader;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/** Merges two sorted sides, and returns each key of either side once. */
final class MergeJoin<K, V, W> implements LazyIterator.Source<ShuffleReader.Match<K, V, W>> {
  private final KeyGroups<K, V> left;
  private final KeyGroups<K, W> right;
  private final boolean sameCodec;
  private boolean hasLeft;
  private boolean hasRight;

  /** Negative if the last match used only the left side's key, positive if only the right's. */
  private int order;

  MergeJoin(KeyGroups<K, V> left, KeyGroups<K, W> right, boolean sameCodec) {
    this.sameCodec = sameCodec;
    this.left = left;
    this.right = right;
  }

  @Override
  public ShuffleReader.@Nullable Match<K, V, W> produce() {
    if (order <= 0) {
      hasLeft = left.nextKey();
    }
    if (order >= 0) {
      hasRight = right.nextKey();
    }
    if (!hasLeft && !hasRight) {
      return null;
    }
    order = !hasRight ? -1 : !hasLeft ? 1 : left.compareKey(right);
    K key = order <= 0 ? left.key() : right.key();
    // Codecs that are not equal may still agree, as two instances of one class do.
    if (!sameCodec && !(order <= 0 ? right.encodesAs(key, left) : left.encodesAs(key, right))) {
      throw new IllegalArgumentException(
          "The shuffles cannot be joined: their key codecs give different bytes for one key. Write both with the same key codec.");
    }
    return new ShuffleReader.Match<>(
        key,
        order <= 0 ? left.values() : Collections.emptyIterator(),
        order >= 0 ? right.values() : Collections.emptyIterator());
  }
}
