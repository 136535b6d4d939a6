package dev.bobbin.executor.internal.cluster;

import static java.util.stream.Collectors.toSet;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.Retry;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.ExecutorUsage;
import dev.bobbin.protocol.internal.wire.GetStatus;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.internal.wire.HeartbeatAck;
import dev.bobbin.protocol.internal.wire.Holders;
import dev.bobbin.protocol.internal.wire.LocateBlock;
import dev.bobbin.protocol.internal.wire.LocateShuffle;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.NodeUsage;
import dev.bobbin.protocol.internal.wire.PlaceReplica;
import dev.bobbin.protocol.internal.wire.RegisterExecutor;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.SuspectNode;
import dev.bobbin.protocol.internal.wire.UnregisterExecutor;
import dev.bobbin.protocol.internal.wire.Usage;
import dev.bobbin.protocol.internal.wire.WithdrawMapOutputs;
import dev.bobbin.storage.StorageStatus;
import dev.bobbin.storage.StorageStatus.Holdings;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The calls that a BlockManager makes to the BlockManagerMaster. */
public final class MasterClient {
  private static final Logger LOG = LoggerFactory.getLogger(MasterClient.class);
  private static final Duration MAX_PAUSE = Duration.ofMillis(100);
  private static final int LOCATIONS_WINDOW_BYTES = 256 << 10;

  /** How long the master waits for the answer to a probe of a suspected node. */
  public static final Duration PROBE_TIMEOUT = Duration.ofSeconds(15);

  private final RpcClient client;
  private final Address master;
  private final Duration executorTimeout;
  private final LongSupplier nanoClock;
  private volatile long lastAck;
  private volatile Set<Address> lostNodes = Set.of();

  public MasterClient(
      RpcClient client, Address master, Duration executorTimeout, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    lastAck = nanoClock.getAsLong();
    this.executorTimeout = executorTimeout;
    this.client = client;
    this.master = master;
  }

  public void register(Address executor, NodeId node, int taskSlots) {
    RegisterExecutor.Builder details =
        RegisterExecutor.newBuilder()
            .setExecutor(executor.toWire())
            .setNode(node.toWire())
            .setTaskSlots(taskSlots)
            .setNodeHttpPort(ContainerEnvironment.nodeHttpPort())
            .setNodeManagerPort(ContainerEnvironment.nodeManagerPort());
    call(Request.newBuilder().setRegisterExecutor(details));
  }

  public void unregister() {
    call(Request.newBuilder().setUnregisterExecutor(UnregisterExecutor.getDefaultInstance()));
  }

  public HeartbeatAck heartbeat(Heartbeat heartbeat) {
    HeartbeatAck ack = call(Request.newBuilder().setHeartbeat(heartbeat)).getHeartbeatAck();
    lastAck = nanoClock.getAsLong();
    Set<Address> before = lostNodes;
    lostNodes = ack.getLostNodesList().stream().map(Address::of).collect(toSet());
    // Disconnect from lost nodes: a dead machine closes no socket, so readers would time out.
    lostNodes.stream().filter(node -> !before.contains(node)).forEach(client::disconnect);
    return ack;
  }

  /** Returns whether no heartbeat has been answered for the executor timeout. */
  public boolean isOverdue() {
    return nanoClock.getAsLong() - lastAck >= executorTimeout.toNanos();
  }

  /** Returns whether the master listed a node as lost in its answer to the last heartbeat. */
  boolean hasLost(Address node) {
    return lostNodes.contains(node);
  }

  /**
   * Asks the master to probe a node or a container, and returns whether the master cannot reach it
   * either. The master then declares such a node lost.
   */
  boolean suspect(Address holder) {
    try {
      Request.Builder request =
          Request.newBuilder().setSuspectNode(SuspectNode.newBuilder().setNode(holder.toWire()));
      Response answer = client.await(client.send(master, request), master, PROBE_TIMEOUT);
      return !answer.getReachability().getReachable();
    } catch (StatusException e) {
      LOG.warn("Cannot tell the master that {} is out of reach: {}", holder, e.getMessage());
      return false;
    }
  }

  /**
   * Returns a block's locations, best first. For a broadcast piece it may wait for a lease.
   *
   * @param claim whether the caller will compute the block if nobody has it; if so, this waits for
   *     any other container that is computing it
   */
  public List<Location> locate(BlockId block, boolean claim) {
    Request.Builder request =
        Request.newBuilder()
            .setLocateBlock(LocateBlock.newBuilder().setBlock(block.name()).setClaim(claim));
    for (Retry retry = new Retry(Duration.ofMillis(1), MAX_PAUSE, nanoClock); ; retry.pause()) {
      Holders answer = call(request).getHolders();
      if (!answer.getAskAgain()) {
        return locationsIn(answer);
      }
    }
  }

  private static List<Location> locationsIn(Holders holders) {
    return holders.getHoldersList().stream().map(Location::of).toList();
  }

  /** Returns where a replica could go, best first. */
  public List<Location> placeReplica(BlockId block, StorageLevel level, NodeId origin) {
    PlaceReplica.Builder request =
        PlaceReplica.newBuilder()
            .setBlock(block.name())
            .setLevel(level.name())
            .setOrigin(origin.toWire());
    return locationsIn(call(Request.newBuilder().setPlaceReplica(request)).getHolders());
  }

  public StorageStatus status() {
    Usage usage =
        call(Request.newBuilder().setGetStatus(GetStatus.getDefaultInstance())).getUsage();
    Map<String, Holdings> memory = new HashMap<>();
    Map<String, Holdings> disk = new HashMap<>();
    for (ExecutorUsage held : usage.getExecutorsList()) {
      memory.put(held.getContainer(), new Holdings(held.getBlocks(), held.getBytes()));
    }
    for (NodeUsage held : usage.getNodesList()) {
      disk.put(
          NodeId.of(held.getNode()).toString(), new Holdings(held.getBlocks(), held.getBytes()));
    }
    return new StorageStatus(memory, disk);
  }

  /**
   * Offers a map's output, and returns whether the master chose this attempt. An unanswered offer
   * may have been accepted, so it is repeated until the executor timeout.
   */
  public boolean commit(MapOutput output) {
    for (Retry retry = new Retry(MAX_PAUSE, MAX_PAUSE, nanoClock).started(); ; retry.pause()) {
      try {
        Request.Builder offer = Request.newBuilder().setOfferMapOutput(output);
        return client.call(master, offer).getMapOutputVerdict().getChosen();
      } catch (StatusException e) {
        boolean unanswered =
            FailureKind.of(e) == FailureKind.UNREACHABLE || e.status() == Status.BUSY;
        if (!unanswered || !retry.isWithin(executorTimeout)) {
          throw asMasterFailure(e);
        } else if (e.status() == Status.DEADLINE_EXCEEDED) {
          client.disconnect(master);
        }
      }
    }
  }

  /**
   * Has an output copied to a second node, and returns it with that node if there is one. An output
   * may have any size, so this waits for as long as the master answers heartbeats.
   */
  public MapOutput replicate(MapOutput output) {
    CompletableFuture<Response> answer =
        client.send(master, Request.newBuilder().setReplicateMapOutput(output));
    try {
      while (!answer.isDone() && !isOverdue()) {
        try {
          client.await(answer.copy(), master);
        } catch (StatusException e) {
          if (e.status() != Status.DEADLINE_EXCEEDED) {
            throw e;
          }
        }
      }
      return client.await(answer, master).getMapOutput();
    } catch (StatusException e) {
      answer.cancel(false);
      throw asMasterFailure(e);
    }
  }

  public ShuffleLocations locateShuffle(int shuffle) {
    Request.Builder request =
        Request.newBuilder().setLocateShuffle(LocateShuffle.newBuilder().setShuffle(shuffle));
    try (Download locations = client.download(master, request, LOCATIONS_WINDOW_BYTES)) {
      return EncodedLocations.decode(Io.call(locations::readAllBytes));
    } catch (StatusException e) {
      throw e.status() == Status.NOT_FOUND
          ? Losses.of(BlockGroup.shuffle(shuffle), String.valueOf(e.getMessage()), null)
          : asMasterFailure(e);
    }
  }

  public void withdraw(int shuffle, NodeOutputs outputs) {
    WithdrawMapOutputs.Builder request = WithdrawMapOutputs.newBuilder().setShuffle(shuffle);
    call(Request.newBuilder().setWithdrawMapOutputs(request.setOutputs(outputs)));
  }

  /** Makes any call to the master, such as one that a job's driver answers. */
  public Response call(Request.Builder request) {
    try {
      return client.call(master, request);
    } catch (StatusException e) {
      throw asMasterFailure(e);
    }
  }

  /** Wraps a failure to reach the master, so that callers do not take it for lost data. */
  private static StorageException asMasterFailure(StatusException e) {
    FailureKind kind = FailureKind.of(e);
    return kind != FailureKind.OTHER && kind != FailureKind.MISSING
        ? new StorageException("The master did not answer: " + e.getMessage(), e)
        : e;
  }
}
