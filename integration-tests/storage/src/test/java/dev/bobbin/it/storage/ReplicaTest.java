package dev.bobbin.it.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.Location;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReplicaTest {
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final List<String> ROWS =
      new Random(1).longs(20_000).mapToObj(Long::toString).toList();

  @RegisterExtension final LocalApplication application = new LocalApplication();

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_ALL, names = ".*_2")
  void aBlockSurvivesTheLossOfItsNodeOnAnotherRack(StorageLevel level) {
    Executor owner = application.executor(1);
    application.executor(1);
    Executor sameRack = application.executor(2);
    Executor otherRack = application.executor(LocalApplication.NODES_PER_RACK);
    put(owner, BLOCK, level);
    assertThat(places(BLOCK))
        .containsExactlyInAnyOrder(
            placeOf(owner, level.usesMemory()), placeOf(otherRack, level.usesMemory()));
    assertThat(otherRack.storage().memory().budget().use().getOffHeap() > 0)
        .isEqualTo(level.usesOffHeap());
    application.kill(owner);
    application.stopNode(1);
    assertThat(sameRack.blocks().getValues(BLOCK, Codecs.STRING).orElseThrow().stream().toList())
        .isEqualTo(ROWS);
  }

  @Test
  void replicasAreSpreadOverThePeers() {
    Executor owner = application.executor(1);
    List<Executor> peers = List.of(application.executor(2), application.executor(3));
    IntStream.range(0, 6)
        .forEach(
            partition ->
                put(owner, new BlockId.Partition(1, partition), StorageLevel.MEMORY_ONLY_2));
    assertThat(peers)
        .allMatch(
            peer -> owner.blocks().status().memory().get(peer.id().container()).blocks() == 3);
    assertThat(owner.count(Counter.REPLICAS)).isEqualTo(6);
  }

  @Test
  void aPeerWithoutRoomLeavesTheReplicaToItsNodeIfTheLevelAllows() {
    Executor owner = application.executor(1);
    Executor small = application.executor(2, 128 << 10);
    put(owner, BLOCK, StorageLevel.MEMORY_AND_DISK_2);
    assertThat(places(BLOCK))
        .containsExactlyInAnyOrder(placeOf(owner, true), placeOf(small, false));

    BlockId.Partition lonely = new BlockId.Partition(1, 1);
    put(owner, lonely, StorageLevel.MEMORY_ONLY_2);
    assertThat(places(lonely)).containsExactly(placeOf(owner, true));
    assertThat(owner.count(Counter.REPLICAS_MISSED)).isEqualTo(1);
  }

  @Test
  void aNodeThatIsDownIsPassedOver() {
    Executor owner = application.executor(1);
    Executor sameRack = application.executor(2);
    application.kill(application.executor(LocalApplication.NODES_PER_RACK));
    application.stopNode(LocalApplication.NODES_PER_RACK);
    put(owner, BLOCK, StorageLevel.DISK_ONLY_2);
    assertThat(places(BLOCK))
        .containsExactlyInAnyOrder(placeOf(owner, false), placeOf(sameRack, false));
  }

  private static void put(Executor executor, BlockId.Partition block, StorageLevel level) {
    assertThat(executor.blocks().putValues(block, level, Codecs.STRING, ROWS.iterator())).isEmpty();
  }

  private List<Location> places(BlockId block) {
    return application.master().state().locationsOf(block);
  }

  private Location placeOf(Executor executor, boolean inMemory) {
    Member member =
        application.master().state().members().stream()
            .filter(any -> any.id().equals(executor.id()))
            .findAny()
            .orElseThrow();
    return inMemory ? member.memory() : new Location.Disk(member.node());
  }
}
