package dev.bobbin.service.internal.output;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The map outputs that a request names, taken one by one or a whole merged file at a time. */
public final class RequestedOutputs {
  private final int shuffle;
  private final int[] maps;
  private final int[] attempts;
  private final BitSet taken = new BitSet();
  private int next;

  public RequestedOutputs(int shuffle, List<Integer> maps, List<Integer> attempts, int limit) {
    if (maps.size() != attempts.size() || maps.size() > limit) {
      throw StatusException.invalid(
          "This request names up to " + limit + " maps, with one attempt each");
    }
    this.shuffle = shuffle;
    this.maps = new int[maps.size()];
    this.attempts = new int[maps.size()];
    for (int i = 0; i < this.maps.length; i++) {
      this.maps[i] = maps.get(i);
      this.attempts[i] = attempts.get(i);
      if (i > 0 && this.maps[i] <= this.maps[i - 1]) {
        throw StatusException.invalid("A request names its maps in ascending order");
      }
    }
  }

  int size() {
    return maps.length;
  }

  /** Returns the first output that has not been taken, or null. */
  BlockId.@Nullable ShuffleData peek() {
    next = taken.nextClearBit(next);
    return next < maps.length ? new BlockId.ShuffleData(shuffle, maps[next], attempts[next]) : null;
  }

  void takeFirst() {
    taken.set(next);
  }

  /** Takes all the requested outputs that a merged file serves, and returns their slots. */
  BitSet takeAllIn(MergedOutput merged, int partitions) {
    if (merged.partitions() != partitions) {
      throw StatusException.invalid(
          "Shuffle %d was written with %d partitions, but is read with %d"
              .formatted(shuffle, merged.partitions(), partitions));
    }
    BitSet slots = new BitSet();
    for (int slot = 0; slot < merged.size(); slot++) {
      int index = Arrays.binarySearch(maps, merged.map(slot));
      if (index >= 0
          && !taken.get(index)
          && attempts[index] == merged.attempt(slot)
          && merged.serves(slot)) {
        taken.set(index);
        slots.set(slot);
      }
    }
    return slots;
  }
}
