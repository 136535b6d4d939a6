package dev.bobbin.spark.internal;

import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.storage.BlockManagerId;
import scala.Option;

/**
 * Describes copies of map outputs in the one location that Spark keeps for each map.
 *
 * <p>A copy belongs to a made-up executor of its node, so that a late failure of the original's
 * executor drops nothing. A second copy is named in the location's topology, which Spark passes on
 * and never reads.
 *
 * @param run tells this driver's maps from an earlier attempt's, which have the same numbers
 */
public record CopyLocations(int run) {
  private static final String EXECUTOR = "bobbin-copy-";
  private static final String REPLICA = "bobbin-replica:";
  private static final int RUNS = 1_000_000_000;

  /** Reads the run from the driver's start time, which its executors are told too. */
  public static CopyLocations of(SparkConf conf) {
    return new CopyLocations(Math.floorMod(conf.getLong("spark.app.startTime", 0), RUNS));
  }

  public static boolean isCopy(BlockManagerId location) {
    return location.executorId().startsWith(EXECUTOR);
  }

  public BlockManagerId copyOn(Node node) {
    String executor = EXECUTOR + run + "-" + node.host();
    return BlockManagerId.apply(executor, node.host(), node.port(), Option.empty());
  }

  /** Returns the places that a location names, the better first. */
  public List<BlockManagerId> placesOf(BlockManagerId location) {
    Option<String> topology = location.topologyInfo();
    if (topology.isEmpty() || !topology.get().startsWith(REPLICA)) {
      return List.of(location);
    }
    Node second = new Node(topology.get().substring(REPLICA.length()), location.port());
    return List.of(location, copyOn(second));
  }

  /** Returns the location for one or two places, of which a second is a copy. */
  public static BlockManagerId locationOf(List<BlockManagerId> places) {
    BlockManagerId first = places.get(0);
    Option<String> second = Option.apply(places.size() > 1 ? REPLICA + places.get(1).host() : null);
    return BlockManagerId.apply(first.executorId(), first.host(), first.port(), second);
  }
}
