package dev.bobbin.executor.internal.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** The totals of one BlockManager. */
public final class Counters {
  private final Map<Counter, LongAdder> totals = new EnumMap<>(Counter.class);

  public Counters() {
    for (Counter counter : Counter.values()) {
      totals.put(counter, new LongAdder());
    }
  }

  public void add(Counter counter, long amount) {
    requireNonNull(totals.get(counter)).add(amount);
  }

  public long get(Counter counter) {
    return requireNonNull(totals.get(counter)).sum();
  }

  public Map<String, Long> byKey() {
    return Arrays.stream(Counter.values()).collect(toMap(Counter::key, this::get));
  }
}
