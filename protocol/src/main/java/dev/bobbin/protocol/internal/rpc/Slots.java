package dev.bobbin.protocol.internal.rpc;

import java.util.HashMap;
import java.util.Map;

/**
 * A fixed number of something, shared by applications. One may hold four times what is still free,
 * so however greedy some are, a newcomer finds room.
 */
final class Slots {
  private static final long GREED = 4;

  private final int total;
  private final Map<String, Integer> held = new HashMap<>();
  private int used;

  Slots(int total) {
    this.total = total;
  }

  /** Returns how many were taken: none, or the count cut to what an idle server could give. */
  synchronized int tryTake(String application, int count) {
    int wanted = Math.min(count, Math.max(1, total / 2));
    if (used + wanted > total
        || held.getOrDefault(application, 0) + wanted > GREED * (total - used)) {
      return 0;
    }
    held.merge(application, wanted, Integer::sum);
    used += wanted;
    return wanted;
  }

  synchronized void giveBack(String application, int count) {
    held.computeIfPresent(application, (same, before) -> before == count ? null : before - count);
    used -= count;
  }

  synchronized int used() {
    return used;
  }
}
