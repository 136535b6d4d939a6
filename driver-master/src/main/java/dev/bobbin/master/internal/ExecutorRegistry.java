package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.internal.wire.MemoryUse;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The registered containers, and the fenced ones, which can never register again. */
final class ExecutorRegistry {
  /** A member and the contents of its latest heartbeat. */
  private static final class Entry {
    final Member member;
    long lastHeartbeat;
    long sequence;
    Map<String, Long> counters = Map.of();
    MemoryUse memory = MemoryUse.getDefaultInstance();

    Entry(Member member, long now) {
      this.member = member;
      lastHeartbeat = now;
    }
  }

  private final Map<ExecutorId, Entry> live = new LinkedHashMap<>();
  private final Set<ExecutorId> fenced = new HashSet<>();
  private final Map<String, Long> countersOfLost = new HashMap<>();

  /** Registers a member, and returns false if it was registered already. */
  boolean join(Member member, long now) {
    if (fenced.contains(member.id())) {
      throw refusal(member.id());
    }
    Entry earlier = live.putIfAbsent(member.id(), new Entry(member, now));
    if (earlier != null && !earlier.member.equals(member)) {
      throw StatusException.invalid(member.id() + " has a BlockManager already");
    }
    return earlier == null;
  }

  Member member(ExecutorId executor) {
    return entry(executor).member;
  }

  MemoryUse memoryOf(Member member) {
    return entry(member.id()).memory;
  }

  /** Records a heartbeat. Returns false if it is a repeat, or a later one has overtaken it. */
  boolean recordHeartbeat(ExecutorId executor, Heartbeat heartbeat, long now) {
    Entry entry = entry(executor);
    entry.lastHeartbeat = now;
    if (heartbeat.getSequence() <= entry.sequence) {
      return false;
    }
    entry.sequence = heartbeat.getSequence();
    entry.counters = heartbeat.getCountersMap();
    entry.memory = heartbeat.getMemory();
    return true;
  }

  /** Refuses a container from now on, and returns its member if it was registered. */
  Optional<Member> fence(ExecutorId executor) {
    fenced.add(executor);
    Entry entry = live.remove(executor);
    if (entry == null) {
      return Optional.empty();
    }
    addTo(countersOfLost, entry.counters);
    return Optional.of(entry.member);
  }

  List<Member> members() {
    return live.values().stream().map(entry -> entry.member).toList();
  }

  List<Member> silentFor(Duration time, long now) {
    return live.values().stream()
        .filter(entry -> now - entry.lastHeartbeat >= time.toNanos())
        .map(entry -> entry.member)
        .toList();
  }

  /** Returns the counters summed over all members, including lost ones. */
  Map<String, Long> counters() {
    Map<String, Long> totals = new HashMap<>(countersOfLost);
    live.values().forEach(entry -> addTo(totals, entry.counters));
    return totals;
  }

  private static void addTo(Map<String, Long> totals, Map<String, Long> counters) {
    counters.forEach((key, count) -> totals.merge(key, count, Long::sum));
  }

  private Entry entry(ExecutorId executor) {
    Entry entry = live.get(executor);
    if (entry == null) {
      throw refusal(executor);
    }
    return entry;
  }

  private static StatusException refusal(ExecutorId executor) {
    return StatusException.fenced(executor + " has left the application, or was declared lost");
  }
}
