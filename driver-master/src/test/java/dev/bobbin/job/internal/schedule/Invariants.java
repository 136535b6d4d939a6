package dev.bobbin.job.internal.schedule;

import dev.bobbin.block.BlockId;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.Place;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** What must hold after every step of a {@link FaultyCluster}. */
final class Invariants {
  private final FaultyCluster cluster;
  private final MasterState master;
  private Set<StoredOutput> chosenBefore = Set.of();
  private long epochBefore;

  Invariants(FaultyCluster cluster) {
    this.cluster = cluster;
    master = cluster.master;
  }

  void check() {
    List<Member> members = master.members();
    for (Member member : members) {
      holds("a lost node has no members", !master.isLost(member.node()), member);
      long tasks =
          cluster.running.stream().filter(launch -> launch.executor().equals(member)).count();
      holds("no executor has more tasks than slots", tasks <= member.slots(), member);
    }
    Set<StoredOutput> chosen = new HashSet<>();
    for (Data data : cluster.data) {
      if (data.is(GroupKind.DATASET)) {
        IntStream.range(0, data.producer().tasks)
            .forEach(
                partition ->
                    checkPlaces(data, new BlockId.Partition(data.group.id(), partition), members));
      } else if (data.stored) {
        addOutputs(data, chosen);
      }
    }
    holds("the epoch never falls", master.epoch() >= epochBefore, epochBefore);
    holds(
        "the epoch rises when an output is taken back",
        master.epoch() > epochBefore || chosen.containsAll(chosenBefore),
        epochBefore);
    chosenBefore = chosen;
    epochBefore = master.epoch();
  }

  private void checkPlaces(Data cache, BlockId block, List<Member> members) {
    List<Place> places = master.placesOf(block);
    holds("a removed dataset has no location", cache.stored || places.isEmpty(), block);
    for (Place place : places) {
      holds("no location is on a lost node", !master.isLost(place.node()), block);
      holds(
          "no location is in a lost executor",
          !(place instanceof Place.Memory memory) || members.contains(memory.member()),
          block);
    }
    for (Member member : members) {
      SimulatedExecutor executor = cluster.executors.get(member);
      holds(
          "a late heartbeat never undoes a newer one",
          !executor.reported
              || places.contains(new Place.Memory(member)) == executor.memory.containsKey(block),
          block);
    }
  }

  private void addOutputs(Data shuffle, Set<StoredOutput> chosen) {
    for (NodeOutputs node : cluster.locations(shuffle.group).getNodesList()) {
      for (int i = 0; i < node.getMapsCount(); i++) {
        StoredOutput output =
            new StoredOutput(
                Address.of(node.getNode()),
                new BlockId.ShuffleData(shuffle.group.id(), node.getMaps(i), node.getAttempts(i)));
        holds("a chosen output was committed", cluster.committed.contains(output), output);
        holds("no chosen output is on a lost node", !master.isLost(output.node()), output);
        chosen.add(output);
      }
    }
  }

  private static void holds(String invariant, boolean holds, Object subject) {
    if (!holds) {
      throw new AssertionError("Broken: " + invariant + ", for " + subject);
    }
  }
}
