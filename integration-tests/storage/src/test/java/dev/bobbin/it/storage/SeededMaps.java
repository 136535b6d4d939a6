package dev.bobbin.it.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.codec.Pair;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A shuffle of seeded numbers that do not compress. */
record SeededMaps(
    LocalApplication application, Shuffle<Long, Long> shuffle, int maps, int records) {
  SeededMaps {
    application.master().state().registerShuffle(shuffle.id(), maps);
  }

  private LongStream keysOf(int map) {
    return new SplittableRandom(map).longs(records);
  }

  boolean write(Executor executor, int map, int attempt) {
    try (MapOutputWriter<Long, Long> out = executor.blocks().writer(shuffle, map, attempt)) {
      keysOf(map).forEach(key -> out.write(key, ~key));
      return out.commit();
    }
  }

  void writeAll(Executor executor) {
    IntStream.range(0, maps).forEach(map -> assertThat(write(executor, map, 0)).isTrue());
  }

  List<NodeId> nodesOf(int map) {
    BlockId block = new BlockId.ShuffleData(shuffle.id(), map, 0);
    return application.master().state().locationsOf(block).stream().map(Location::node).toList();
  }

  void assertReadable(Executor reader) {
    assertReadable(reader, () -> {});
  }

  /** Runs an action after the first record, and checks that each record comes once. */
  void assertReadable(Executor reader, Runnable midway) {
    List<Long> read = new ArrayList<>();
    try (Records<Pair<Long, Long>> all =
        reader.blocks().reader(shuffle, 0).partitions(0, shuffle.partitions()).records()) {
      read.add(all.next().key());
      midway.run();
      all.forEachRemaining(pair -> read.add(pair.key()));
    }
    assertThat(read.stream().sorted().toList())
        .isEqualTo(
            IntStream.range(0, maps)
                .mapToLong(map -> map)
                .flatMap(map -> keysOf((int) map))
                .sorted()
                .boxed()
                .toList());
    assertThat(application.master().state().missingMaps(shuffle.id()).isEmpty()).isTrue();
  }
}
