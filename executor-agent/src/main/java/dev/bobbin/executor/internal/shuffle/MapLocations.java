package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.KeyLock;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.storage.DataLostException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Caches where each shuffle's map outputs are. A container asks the master once per shuffle, and
 * again only after some output has been withdrawn or moved.
 */
public final class MapLocations {
  private record Cached(long epoch, ShuffleLocations locations) {}

  private final MasterClient master;
  private final BlockReporter reporter;
  private final Counters counters;
  private final Map<Integer, Cached> cache = new ConcurrentHashMap<>();
  private final KeyLock<Integer> lookUps = new KeyLock<>();

  public MapLocations(MasterClient master, BlockReporter reporter, Counters counters) {
    this.counters = counters;
    this.master = master;
    this.reporter = reporter;
  }

  /** Returns the locations of all maps, or throws {@link DataLostException}. */
  ShuffleLocations of(int shuffle) {
    try (KeyLock.Held lock = lookUps.lock(shuffle)) {
      long epoch = reporter.epoch();
      Cached cached = cache.get(shuffle);
      if (cached != null && cached.epoch() == epoch) {
        return cached.locations();
      }
      counters.add(Counter.SHUFFLE_LOOKUPS, 1);
      ShuffleLocations locations = master.locateShuffle(shuffle);
      int maps = locations.getMaps();
      int missing =
          maps - locations.getNodesList().stream().mapToInt(NodeOutputs::getMapsCount).sum();
      if (missing > 0) {
        String message =
            "Shuffle " + shuffle + " lacks the output of " + missing + " of its " + maps + " maps";
        throw Losses.of(BlockGroup.shuffle(shuffle), message, null);
      }
      cache.put(shuffle, new Cached(epoch, locations));
      return locations;
    }
  }

  /** As {@link #of}, but returns nothing if a map's output is lost. */
  Optional<ShuffleLocations> ifWhole(int shuffle) {
    try {
      return Optional.of(of(shuffle));
    } catch (DataLostException e) {
      return Optional.empty();
    }
  }

  void withdraw(int shuffle, NodeOutputs outputs) {
    master.withdraw(shuffle, outputs);
    invalidate(shuffle);
  }

  public void invalidate(int shuffle) {
    cache.remove(shuffle);
  }
}
