package dev.bobbin.spark.internal.copy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.storage.BlockManagerId;
import scala.Option;

/**
 * The map outputs that the driver knows, and the one way to move them.
 *
 * <p>A move changes the status itself. The tracker's own call for that would also bring back an
 * output that the scheduler has dropped meanwhile, perhaps to roll back an indeterminate stage.
 */
final class TrackedOutputs {
  private static final int SAMPLED_PARTITIONS = 16;

  interface Visitor {
    void visit(int shuffle, BlockManagerId location, List<MapStatus> outputs);
  }

  private final MapOutputTrackerMaster tracker;
  private final Map<Integer, Integer> partitionsByShuffle;
  private final Set<Integer> unannounced = new HashSet<>();
  private int unannouncedMoves;

  /** {@code partitionsByShuffle} has the registered shuffles, and may change at any time. */
  TrackedOutputs(MapOutputTrackerMaster tracker, Map<Integer, Integer> partitionsByShuffle) {
    this.tracker = tracker;
    this.partitionsByShuffle = partitionsByShuffle;
  }

  boolean contains(int shuffle) {
    return partitionsByShuffle.containsKey(shuffle);
  }

  /** Visits the outputs of each shuffle that are not empty, by location. */
  void forEach(Visitor visitor) {
    for (int shuffle : partitionsByShuffle.keySet()) {
      Option<ShuffleStatus> status = tracker.shuffleStatuses().get(shuffle);
      Map<BlockManagerId, List<MapStatus>> byLocation = new HashMap<>();
      MapStatus[] outputs =
          status.isEmpty() ? new MapStatus[0] : status.get().withMapStatuses(MapStatus[]::clone);
      for (MapStatus output : outputs) {
        if (output != null && hasBytes(shuffle, output)) {
          byLocation.computeIfAbsent(output.location(), same -> new ArrayList<>()).add(output);
        }
      }
      byLocation.forEach((location, there) -> visitor.visit(shuffle, location, there));
    }
  }

  /** Nobody fetches from an empty output, and Spark's writers leave no data file for one. */
  private boolean hasBytes(int shuffle, MapStatus output) {
    int partitions = partitionsByShuffle.getOrDefault(shuffle, 0);
    return IntStream.range(0, partitions).anyMatch(i -> output.getSizeForBlock(i) > 0);
  }

  /** Estimates an output's bytes from a few of its partitions. */
  long estimate(int shuffle, MapStatus output) {
    int partitions = partitionsByShuffle.getOrDefault(shuffle, 0);
    int samples = Math.min(partitions, SAMPLED_PARTITIONS);
    double mean =
        IntStream.range(0, samples)
            .mapToLong(sample -> output.getSizeForBlock(sample * (partitions / samples)))
            .average()
            .orElse(0);
    return (long) (mean * partitions);
  }

  void move(int shuffle, MapStatus output, BlockManagerId location) {
    output.updateLocation(location);
    unannounced.add(shuffle);
    unannouncedMoves++;
  }

  int unannouncedMoves() {
    return unannouncedMoves;
  }

  /** Lets executors see the moves so far. Each time, Spark encodes a shuffle's locations anew. */
  void announce() {
    for (int shuffle : unannounced) {
      Option<ShuffleStatus> status = tracker.shuffleStatuses().get(shuffle);
      if (status.isDefined()) {
        status.get().invalidateSerializedMapOutputStatusCache();
      }
    }
    if (!unannounced.isEmpty()) {
      tracker.incrementEpoch();
    }
    unannounced.clear();
    unannouncedMoves = 0;
  }
}
