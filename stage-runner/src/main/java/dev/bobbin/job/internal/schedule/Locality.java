package dev.bobbin.job.internal.schedule;

import static java.util.stream.Collectors.toMap;

import dev.bobbin.block.BlockId;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Place;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds where the data of a stage's tasks lies. */
record Locality(MasterState master, StagePlan stage) {
  /** Returns where the first cache or text that a task reads has its partition. */
  List<Place> placesOf(int task) {
    return placesOf(stage, task, new HashSet<>());
  }

  private List<Place> placesOf(StagePlan reader, int task, Set<LineageNode> seen) {
    for (LineageNode input : reader.reads) {
      List<Place> places = List.of();
      if (input.splitHosts.size() == reader.tasks) {
        places = input.splitHosts.get(task);
      } else if (input.is(GroupKind.DATASET)
          && input.producer().tasks == reader.tasks
          && seen.size() <= 4 * RecoveryPlan.MAX_NESTED_RECIPES
          && seen.add(input)) {
        List<Place> cached = master.placesOf(new BlockId.Partition(input.group.id(), task));
        places = cached.isEmpty() ? placesOf(input.producer(), task, seen) : cached;
      }
      if (!places.isEmpty()) {
        return places;
      }
    }
    return List.of();
  }

  static Map<String, Integer> tasksByHost(List<List<Place>> placesOfTasks) {
    return placesOfTasks.stream()
        .flatMap(
            places ->
                places.stream()
                    .map(
                        place ->
                            place instanceof Place.Host host ? host.name() : place.node().host())
                    .distinct())
        // What a file system says when its data is on no host in particular.
        .filter(host -> !host.equals("localhost"))
        .collect(toMap(host -> host, host -> 1, Integer::sum));
  }
}
