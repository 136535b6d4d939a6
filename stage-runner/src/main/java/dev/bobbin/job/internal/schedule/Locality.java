package dev.bobbin.job.internal.schedule;

import static java.util.stream.Collectors.toMap;

import dev.bobbin.block.BlockId;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds where the input of a stage's tasks is stored. */
record Locality(MasterState master, StagePlan stage) {
  /** Returns the locations of a task's partition in the first cache or text input that has any. */
  List<Preference> preferencesOf(int task) {
    return preferencesOf(stage, task, new HashSet<>());
  }

  private List<Preference> preferencesOf(StagePlan reader, int task, Set<LineageNode> seen) {
    for (LineageNode input : reader.reads) {
      List<Preference> found = List.of();
      if (input.splitHosts.size() == reader.tasks) {
        found = input.splitHosts.get(task).stream().<Preference>map(Preference.Host::new).toList();
      } else if (input.is(GroupKind.DATASET)
          && input.producer().tasks == reader.tasks
          && seen.size() <= 4 * RecoveryPlan.MAX_NESTED_RECIPES
          && seen.add(input)) {
        List<Location> copies = master.locationsOf(new BlockId.Partition(input.group.id(), task));
        found =
            copies.isEmpty()
                ? preferencesOf(input.producer(), task, seen)
                : copies.stream().<Preference>map(Preference.Cached::new).toList();
      }
      if (!found.isEmpty()) {
        return found;
      }
    }
    return List.of();
  }

  static Map<String, Integer> tasksByHost(List<List<Preference>> preferencesOfTasks) {
    return preferencesOfTasks.stream()
        .flatMap(preferences -> preferences.stream().map(Preference::host).distinct())
        // A file system says "localhost" when its data is on no host in particular.
        .filter(host -> !host.equals("localhost"))
        .collect(toMap(host -> host, host -> 1, Integer::sum));
  }
}
