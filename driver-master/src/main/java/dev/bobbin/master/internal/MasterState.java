package dev.bobbin.master.internal;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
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
 *   <li>A block or a map output has a set of {@link Location}s, and is lost only with the last.
 *   <li>A map has at most one committed output: the first. The epoch rises whenever a copy that
 *       readers were sent to is dropped, which voids the locations that executors have cached.
 * </ul>
 */
public final class MasterState {
  private static final int MAX_HOLDERS = 8;

  private final LongSupplier nanoClock;
  private final ExecutorRegistry executors = new ExecutorRegistry();
  private final BlockTable blocks = new BlockTable();
  private final PieceLeases leases = new PieceLeases();
  private final Claims claims = new Claims();
  private final ReplicaTargets replicaTargets = new ReplicaTargets();
  private final Map<Integer, MapOutputs> shuffles = new HashMap<>();

  private final ReplicaNeeds replicaNeeds = new ReplicaNeeds();
  private final Nodes nodes = new Nodes();

  private final DatasetUses uses = new DatasetUses();
  private final UsageView view = new UsageView(executors, nodes, blocks, shuffles, uses);
  private long epoch;

  public MasterState(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  /** Returns whether the member is new. */
  public synchronized boolean register(Member member, String rack) {
    if (nodes.isLost(member.node())) {
      throw new StatusException(Status.FENCED, member.node() + " was declared lost");
    }
    boolean fresh = executors.join(member, nanoClock.getAsLong());
    if (member.node().hasService()) {
      nodes.add(member.node());
      replicaNeeds.memberJoined();
      replicaTargets.addNode(member.node(), rack);
    }
    return fresh;
  }

  public synchronized HeartbeatAck heartbeat(ExecutorId executor, Heartbeat heartbeat) {
    if (executors.hear(executor, heartbeat, nanoClock.getAsLong())) {
      Member sender = executors.member(executor);
      heartbeat.getChangesList().forEach(change -> apply(sender, change));
      uses.hear(executor, heartbeat.getDatasetsMap());
      claims.keepOnly(
          sender, heartbeat.getClaimsList().stream().map(BlockId::parse).collect(toSet()));
    }
    return HeartbeatAck.newBuilder()
        .setEpoch(epoch)
        .addAllLostNodes(nodes.lost().stream().map(NodeId::toWire).toList())
        .build();
  }

  @GuardedBy("this")
  private void apply(Member sender, BlockChange change) {
    BlockId block = BlockId.parse(change.getBlock());
    Location location =
        change.hasNode() ? new Location.Disk(NodeId.of(change.getNode())) : sender.memory();
    if (!change.getPresent()) {
      dropCopy(block, location);
    } else if (!change.hasNode() || !nodes.isLost(location.node())) {
      addCopy(block, location, change.getSize());
    }
    if (location.equals(new Location.Disk(sender.node()))) {
      leases.end(block, sender);
    }
  }

  @GuardedBy("this")
  private void addCopy(BlockId block, Location location, long size) {
    if (!(block instanceof BlockId.ShuffleData output)) {
      blocks.add(block, location, size);
    } else if (location instanceof Location.Disk disk && shuffles.containsKey(output.shuffle())) {
      nodes.add(disk.node());
      outputsOf(output.shuffle()).addCopy(output.map(), output.attempt(), disk);
    }
  }

  @GuardedBy("this")
  private void dropCopy(BlockId block, Location location) {
    if (!(block instanceof BlockId.ShuffleData output)) {
      blocks.remove(block, location);
      // A replica that was evicted from memory is not restored: it would evict another block.
      if (location instanceof Location.Disk) {
        replicaNeeds.copyLost(block);
      }
    } else if (location instanceof Location.Disk disk
        && shuffles.containsKey(output.shuffle())
        && outputsOf(output.shuffle()).dropCopy(output.map(), output.attempt(), disk)) {
      epoch++;
    }
  }

  /** Fences a container, and returns the member if it was one. */
  public synchronized Optional<Member> lose(ExecutorId executor) {
    Optional<Member> lost = executors.fence(executor);
    lost.ifPresent(
        member -> {
          empty(member.memory());
          leases.endAll(member);
          claims.keepOnly(member, Set.of());
        });
    return lost;
  }

  /**
   * Withdraws all that is on a node's disk, and returns whether that is news. The caller loses its
   * members.
   */
  public synchronized boolean loseNode(NodeId node) {
    if (!nodes.lose(node)) {
      return false;
    }
    empty(new Location.Disk(node));
    shuffles
        .values()
        .forEach(outputs -> epoch += outputs.dropCopies(new Location.Disk(node)) ? 1 : 0);
    return true;
  }

  private void empty(Location place) {
    blocks.sizesAt(place).keySet().forEach(replicaNeeds::copyLost);
    blocks.removeAll(place);
  }

  /** Takes back a node that was lost, and has been emptied. */
  public synchronized void reviveNode(NodeId node) {
    nodes.revive(node);
  }

  public synchronized boolean isLost(NodeId node) {
    return nodes.isLost(node);
  }

  /** A node that is draining gets no replicas. */
  public synchronized void setDraining(NodeId node, boolean draining) {
    nodes.setDraining(node, draining);
  }

  synchronized List<ReplicaNeeds.Order> takeReplicaOrders() {
    return replicaNeeds.takeOrders(blocks, executors.members());
  }

  public synchronized List<Member> silentFor(Duration time) {
    return executors.silentFor(time, nanoClock.getAsLong());
  }

  /** Throws if an executor was lost, or has never registered. */
  synchronized void checkMember(ExecutorId executor) {
    executors.member(executor);
  }

  public synchronized List<Member> members() {
    return executors.members();
  }

  /** Returns the nodes that may have blocks. */
  public synchronized List<NodeId> nodes() {
    return nodes.live();
  }

  public synchronized Map<String, Long> counters() {
    return executors.counters();
  }

  public synchronized long epoch() {
    return epoch;
  }

  public synchronized List<Location> locationsOf(BlockId block) {
    return block instanceof BlockId.ShuffleData output && shuffles.containsKey(output.shuffle())
        ? List.copyOf(outputsOf(output.shuffle()).copiesOf(output.map(), output.attempt()))
        : blocks.locationsOf(block);
  }

  /** Returns where a container should look for a block that it does not have in memory. */
  public synchronized Holders locate(ExecutorId executor, BlockId block, boolean claim) {
    Member asker = executors.member(executor);
    List<Location> places = new ArrayList<>(blocks.locationsOf(block));
    if (claim && places.isEmpty() && !claims.claim(block, asker)) {
      return Holders.newBuilder().setAskAgain(true).build();
    }
    // A replica may have reached the asker while it waited.
    if (!claim) {
      places.remove(asker.memory());
    }
    places.sort(comparingInt(place -> distance(asker, place)));
    if (block instanceof BlockId.BroadcastPiece
        && !places.isEmpty()
        && !places.contains(new Location.Disk(asker.node()))) {
      Optional<Location> source = leases.grant(block, asker, places, nanoClock.getAsLong());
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
  public synchronized Holders placeReplica(
      ExecutorId executor, PlaceReplica request, ExecutorId driver) {
    executors.member(executor);
    StorageLevel level = StorageLevel.valueOf(request.getLevel());
    replicaNeeds.noteLevel(BlockId.parse(request.getBlock()), level);
    List<Member> peers =
        executors.members().stream().filter(member -> !member.id().equals(driver)).toList();
    Holders.Builder targets = Holders.newBuilder();
    replicaTargets
        .choose(NodeId.of(request.getOrigin()), peers, level.usesDisk(), nodes::takesBlocks)
        .forEach(place -> targets.addHolders(place.toWire()));
    return targets.build();
  }

  /** A disk comes before another executor's memory, which may have to encode the block first. */
  private static int distance(Member asker, Location place) {
    return (place.node().equals(asker.node()) ? 0 : 2) + (place instanceof Location.Disk ? 0 : 1);
  }

  private Holder holder(BlockId block, Location place) {
    return place.toWire().setSize(blocks.sizesAt(place).getOrDefault(block, 0L)).build();
  }

  public synchronized Usage usage() {
    return view.usage();
  }

  /** Reads the tables as they stand. The reader must not keep the census. */
  public synchronized <T> T count(Function<UsageView, T> reader) {
    return reader.apply(view);
  }

  public synchronized void registerShuffle(int shuffle, int maps) {
    int registered = shuffles.computeIfAbsent(shuffle, id -> new MapOutputs(id, maps)).maps();
    if (registered != maps) {
      throw new IllegalArgumentException(
          "Shuffle " + shuffle + " is registered with " + registered + " maps, not " + maps);
    }
  }

  /**
   * Commits a map's output, which is on a node's disk. The first commit of a map wins, and the
   * result says whether this is that one.
   */
  public synchronized boolean commit(NodeId node, MapOutput output) {
    if (nodes.isLost(node)) {
      return false;
    }
    nodes.add(node);
    return outputsOf(output.getShuffle()).commit(new Location.Disk(node), output);
  }

  /** As {@link #commit(NodeId, MapOutput)}, for the node of an executor that must not be lost. */
  synchronized boolean commit(ExecutorId executor, MapOutput output) {
    return commit(executors.member(executor).node(), output);
  }

  /** Lets a map commit again, and returns the copies of its output, for the caller to delete. */
  public synchronized List<StoredOutput> withdraw(int shuffle, int map) {
    List<StoredOutput> copies = outputsOf(shuffle).withdraw(map);
    epoch += copies.isEmpty() ? 0 : 1;
    return copies;
  }

  /** Drops the copies of map outputs that a reader could not get from one node. */
  public synchronized void dropCopies(ExecutorId reader, WithdrawMapOutputs request) {
    checkMember(reader);
    NodeOutputs outputs = request.getOutputs();
    for (int i = 0; i < outputs.getMapsCount(); i++) {
      dropCopy(
          new BlockId.ShuffleData(request.getShuffle(), outputs.getMaps(i), outputs.getAttempts(i)),
          new Location.Disk(NodeId.of(outputs.getNode())));
    }
  }

  public synchronized BitSet missingMaps(int shuffle) {
    return outputsOf(shuffle).missing();
  }

  /** Returns {@link EncodedLocations}, which the caller must not change. */
  public synchronized ByteBuffer locateShuffle(int shuffle) {
    return outputsOf(shuffle).encode();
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
