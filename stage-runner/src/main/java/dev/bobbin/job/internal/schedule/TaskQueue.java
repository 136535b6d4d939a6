package dev.bobbin.job.internal.schedule;

import dev.bobbin.master.internal.Member;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Queue;

/** The waiting tasks, listed under each location of their input. Each task is taken only once. */
final class TaskQueue {
  private final BitSet waiting = new BitSet();
  private final Map<Preference, Queue<Integer>> byPlace = new HashMap<>();
  private final Queue<Integer> anywhere = new ArrayDeque<>();
  private int size;

  void add(int task, List<Preference> preferred) {
    waiting.set(task);
    size++;
    if (preferred.isEmpty()) {
      anywhere.add(task);
    }
    preferred.forEach(place -> byPlace.computeIfAbsent(place, key -> new ArrayDeque<>()).add(task));
  }

  int size() {
    return size;
  }

  /** Takes a task whose data is near this executor or nowhere in particular. */
  OptionalInt takeNear(Member executor) {
    for (Preference place : Preference.metBy(executor)) {
      Queue<Integer> near = byPlace.get(place);
      OptionalInt task = near == null ? OptionalInt.empty() : takeFrom(near);
      if (task.isPresent()) {
        return task;
      }
    }
    return takeFrom(anywhere);
  }

  /** Takes the highest task, which the executors near its data would reach last. */
  OptionalInt takeAny() {
    return size == 0 ? OptionalInt.empty() : take(waiting.length() - 1);
  }

  private OptionalInt takeFrom(Queue<Integer> queue) {
    for (Integer task; (task = queue.poll()) != null; ) {
      if (waiting.get(task)) {
        return take(task);
      }
    }
    return OptionalInt.empty();
  }

  private OptionalInt take(int task) {
    waiting.clear(task);
    size--;
    return OptionalInt.of(task);
  }
}
