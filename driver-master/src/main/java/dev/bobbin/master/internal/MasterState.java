package dev.bobbin.master.internal;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.toSet;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.wire.BlockChange;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.internal.wire.HeartbeatAck;
import dev.bobbin.protocol.internal.wire.Holder;
import dev.bobbin.protocol.internal.wire.Holders;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.PlaceReplica;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.Usage;
import dev.bobbin.protocol.internal.wire.WithdrawMapOutputs;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * All that the BlockManagerMaster knows, as a state machine: it has no thread and no socket, and
 * reads the time from the clock that it is given.
 *
 * <ul>
 *   <li>A location in memory belongs to a live member. One on disk outlives whoever reported it.
 *   <li>A node that was lost holds nothing and has no members, until it has been emptied and
 *       revived.
 *   <li>A container that was lost changes nothing afterwards, whatever it still sends.
 *   <li>A map has at most one output. The epoch rises whenever one is taken back, which voids the
 *       locations that executors have cached.
 * </ul>
 */
public final class MasterState {
  private static final int MAX_HOLDERS = 8;

  private final LongSupplier nanoClock;
  private final ExecutorRegistry roster = new ExecutorRegistry();
  private final BlockTable blocks = new BlockTable();
  private final PieceLeases leases = new PieceLeases();
  private final Claims claims = new Claims();
  private final ReplicaTargets replicaTargets = new ReplicaTargets();
  private final Map<Integer, MapOutputs> shuffles = new HashMap<>();

  private final ReplicaNeeds replicaNeeds = new ReplicaNeeds();
  private final Nodes nodes = new Nodes();

  private final DatasetUses uses = new DatasetUses();
  private final UsageView census = new UsageView(roster, nodes, blocks, shuffles, uses);
  private long epoch;

  public MasterState(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  /** Returns whether the member is new. */
  public synchronized boolean register(Member member, String rack) {
    if (nodes.isLost(member.node())) {
      throw new StatusException(Status.FENCED, member.node() + " was declared lost");
    }
    boolean fresh = roster.join(member, nanoClock.getAsLong());
    if (!member.node().isHostOnly()) {
      nodes.enter(member.node());
      replicaNeeds.memberJoined();
      replicaTargets.addNode(member.node(), rack);
    }
    return fresh;
  }

  public synchronized HeartbeatAck heartbeat(String container, Heartbeat heartbeat) {
    if (roster.hear(container, heartbeat, nanoClock.getAsLong())) {
      Member sender = roster.member(container);
      for (BlockChange change : heartbeat.getChangesList()) {
        BlockId block = BlockId.parse(change.getBlock());
        Place place =
            change.hasNode()
                ? new Place.Disk(Address.of(change.getNode()))
                : new Place.Memory(sender);
        if (!change.getPresent()) {
          blocks.remove(block, place);
          // Memory gives blocks up on purpose, and a disk only by accident.
          if (change.hasNode()) {
            replicaNeeds.copyLost(block);
          }
        } else if (!change.hasNode() || !nodes.isLost(place.node())) {
          blocks.add(block, place, change.getSize());
        }
        if (place.equals(new Place.Disk(sender.node()))) {
          leases.end(block, sender);
        }
      }
      uses.hear(container, heartbeat.getDatasetsMap());
      claims.keepOnly(
          sender, heartbeat.getClaimsList().stream().map(BlockId::parse).collect(toSet()));
    }
    return HeartbeatAck.newBuilder()
        .setEpoch(epoch)
        .addAllLostNodes(nodes.lost().stream().map(Address::toWire).toList())
        .build();
  }

  /** Fences a container, and returns the member if it was one. */
  public synchronized Optional<Member> lose(String container) {
    Optional<Member> lost = roster.fence(container);
    lost.ifPresent(
        member -> {
          empty(new Place.Memory(member));
          leases.endAll(member);
          claims.keepOnly(member, Set.of());
        });
    return lost;
  }

  /**
   * Withdraws all that is on a node's disk, and returns whether that is news. The caller loses its
   * members.
   */
  public synchronized boolean loseNode(Address node) {
    if (!nodes.lose(node)) {
      return false;
    }
    empty(new Place.Disk(node));
    shuffles.values().forEach(outputs -> epoch += outputs.withdrawAll(node) ? 1 : 0);
    return true;
  }

  private void empty(Place place) {
    blocks.sizesAt(place).keySet().forEach(replicaNeeds::copyLost);
    blocks.removeAll(place);
  }

  /** Takes back a node that was lost, and has been emptied. */
  public synchronized void reviveNode(Address node) {
    nodes.revive(node);
  }

  public synchronized boolean isLost(Address node) {
    return nodes.isLost(node);
  }

  /** A node that is draining gets no replicas. */
  public synchronized void setDraining(Address node, boolean draining) {
    nodes.setDraining(node, draining);
  }

  synchronized List<ReplicaNeeds.Order> takeReplicaOrders() {
    return replicaNeeds.takeOrders(blocks, roster.members());
  }

  public synchronized List<Member> silentFor(Duration time) {
    return roster.silentFor(time, nanoClock.getAsLong());
  }

  /** Throws if a container was lost, or has never registered. */
  synchronized void checkMember(String container) {
    roster.member(container);
  }

  public synchronized List<Member> members() {
    return roster.members();
  }

  /** Returns the nodes that may have blocks. */
  public synchronized List<Address> nodes() {
    return nodes.live();
  }

  public synchronized Map<String, Long> counters() {
    return roster.counters();
  }

  public synchronized long epoch() {
    return epoch;
  }

  public synchronized List<Place> placesOf(BlockId block) {
    return blocks.placesOf(block);
  }

  /** Returns where a container should look for a block that it does not have in memory. */
  public synchronized Holders locate(String container, BlockId block, boolean claim) {
    Member asker = roster.member(container);
    List<Place> places = new ArrayList<>(blocks.placesOf(block));
    if (claim && places.isEmpty() && !claims.claim(block, asker)) {
      return Holders.newBuilder().setAskAgain(true).build();
    }
    // A replica may have reached the asker while it waited.
    if (!claim) {
      places.remove(new Place.Memory(asker));
    }
    places.sort(comparingInt(place -> distance(asker, place)));
    if (block instanceof BlockId.BroadcastPiece
        && !places.isEmpty()
        && !places.contains(new Place.Disk(asker.node()))) {
      Optional<Place> source = leases.grant(block, asker, places, nanoClock.getAsLong());
      if (source.isEmpty()) {
        return Holders.newBuilder().setAskAgain(true).build();
      }
      places.remove(source.get());
      places.add(0, source.get());
    }
    return Holders.newBuilder()
        .addAllHolders(
            places.stream().limit(MAX_HOLDERS).map(place -> holder(block, place)).toList())
        .build();
  }

  /** Returns where a container could put a replica. The driver's memory is not for that. */
  public synchronized Holders placeReplica(String container, PlaceReplica request, String driver) {
    roster.member(container);
    StorageLevel level = StorageLevel.valueOf(request.getLevel());
    replicaNeeds.noteLevel(BlockId.parse(request.getBlock()), level);
    List<Member> peers =
        roster.members().stream().filter(member -> !member.container().equals(driver)).toList();
    Holders.Builder targets = Holders.newBuilder();
    replicaTargets
        .choose(Address.of(request.getOrigin()), peers, level.usesDisk(), nodes::takesBlocks)
        .forEach(place -> targets.addHolders(place.toWire()));
    return targets.build();
  }

  /** A disk comes before another executor's memory, which may have to encode the block first. */
  private static int distance(Member asker, Place place) {
    if (place instanceof Place.Memory memory) {
      return memory.member().node().equals(asker.node()) ? 1 : 3;
    }
    return place.equals(new Place.Disk(asker.node())) ? 0 : 2;
  }

  private Holder holder(BlockId block, Place place) {
    return place.toWire().setSize(blocks.sizesAt(place).getOrDefault(block, 0L)).build();
  }

  public synchronized Usage usage() {
    return census.usage();
  }

  /** Reads the tables as they stand. The reader must not keep the census. */
  public synchronized <T> T count(Function<UsageView, T> reader) {
    return reader.apply(census);
  }

  public synchronized void registerShuffle(int shuffle, int maps) {
    int registered = shuffles.computeIfAbsent(shuffle, id -> new MapOutputs(id, maps)).maps();
    if (registered != maps) {
      throw new IllegalArgumentException(
          "Shuffle " + shuffle + " is registered with " + registered + " maps, not " + maps);
    }
  }

  /** Returns whether this is the output that readers get. */
  public synchronized boolean offer(String container, MapOutput output) {
    Address node = roster.member(container).node();
    return !nodes.isLost(node) && outputsOf(output.getShuffle()).offer(nodes.enter(node), output);
  }

  /** Chooses the outputs of one task, all at once, and returns those that they displace. */
  public synchronized List<StoredOutput> replace(Address node, List<MapOutput> outputs) {
    List<StoredOutput> displaced = new ArrayList<>();
    for (MapOutput output : outputs) {
      MapOutputs shuffle = outputsOf(output.getShuffle());
      shuffle
          .chosen(output.getMap())
          .ifPresent(
              earlier -> {
                shuffle.withdraw(output.getMap(), earlier.node(), earlier.block().attempt());
                displaced.add(earlier);
                epoch++;
              });
      if (!nodes.isLost(node)) {
        shuffle.offer(nodes.enter(node), output);
      }
    }
    return displaced;
  }

  public synchronized void withdraw(String container, WithdrawMapOutputs request) {
    roster.member(container);
    MapOutputs shuffle = shuffles.get(request.getShuffle());
    NodeOutputs outputs = request.getOutputs();
    Address node = Address.of(outputs.getNode());
    for (int i = 0; shuffle != null && i < outputs.getMapsCount(); i++) {
      if (shuffle.withdraw(outputs.getMaps(i), node, outputs.getAttempts(i))) {
        epoch++;
      }
    }
  }

  public synchronized BitSet missingMaps(int shuffle) {
    return outputsOf(shuffle).missing();
  }

  /** Returns {@link EncodedLocations}, which the caller must not change. */
  public synchronized ByteBuffer locateShuffle(int shuffle) {
    return outputsOf(shuffle).locations();
  }

  /** Forgets a group, whose bytes are gone. */
  public synchronized void forget(BlockGroup group) {
    blocks.removeAll(group);
    leases.endAll(group);
    uses.forget(group);
    replicaNeeds.forget(group);
    if (group.kind() == GroupKind.SHUFFLE && shuffles.remove(group.id()) != null) {
      epoch++;
    }
  }

  private MapOutputs outputsOf(int shuffle) {
    MapOutputs outputs = shuffles.get(shuffle);
    if (outputs == null) {
      throw new StatusException(
          Status.NOT_FOUND,
          "Shuffle " + shuffle + " is not registered with the master, or was removed");
    }
    return outputs;
  }
}
