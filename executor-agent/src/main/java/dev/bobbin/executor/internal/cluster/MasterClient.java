package dev.bobbin.executor.internal.cluster;

import static java.util.stream.Collectors.toMap;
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
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The calls that a BlockManager makes to the BlockManagerMaster. */
public final class MasterClient {
  private static final Logger LOG = LoggerFactory.getLogger(MasterClient.class);
  private static final Duration MAX_PAUSE = Duration.ofMillis(100);
  private static final int LOCATIONS_WINDOW_BYTES = 256 << 10;

  /** How long the master waits for a node that is suspected. */
  public static final Duration PROBE_TIME = Duration.ofSeconds(15);

  private final RpcClient client;
  private final Address master;
  private final Duration executorTimeout;
  private final LongSupplier nanoClock;
  private volatile Set<Address> lostNodes = Set.of();

  public MasterClient(
      RpcClient client, Address master, Duration executorTimeout, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    this.executorTimeout = executorTimeout;
    this.client = client;
    this.master = master;
  }

  public void register(Address executor, NodeId node, int taskSlots) {
    call(
        Request.newBuilder()
            .setRegisterExecutor(
                RegisterExecutor.newBuilder()
                    .setExecutor(executor.toWire())
                    .setNode(node.toWire())
                    .setTaskSlots(taskSlots)
                    .setNodeHttpPort(ContainerEnvironment.nodeHttpPort())));
  }

  public void unregister() {
    call(Request.newBuilder().setUnregisterExecutor(UnregisterExecutor.getDefaultInstance()));
  }

  public HeartbeatAck heartbeat(Heartbeat heartbeat) {
    HeartbeatAck ack = call(Request.newBuilder().setHeartbeat(heartbeat)).getHeartbeatAck();
    Set<Address> before = lostNodes;
    lostNodes = ack.getLostNodesList().stream().map(Address::of).collect(toSet());
    // A machine that is off closes no connection, so its readers would wait out their timeout.
    lostNodes.stream().filter(node -> !before.contains(node)).forEach(client::disconnect);
    return ack;
  }

  /** Returns what the last heartbeat's answer said. */
  boolean hasLost(Address node) {
    return lostNodes.contains(node);
  }

  /**
   * Has the master call a node or a container, and returns whether that is gone for the master too.
   * The master gives up a node that is.
   */
  boolean suspect(Address holder) {
    try {
      Request.Builder request =
          Request.newBuilder().setSuspectNode(SuspectNode.newBuilder().setNode(holder.toWire()));
      return !client
          .await(client.send(master, request), master, PROBE_TIME)
          .getReachability()
          .getReachable();
    } catch (StatusException e) {
      LOG.warn("Cannot tell the master that {} is out of reach: {}", holder, e.getMessage());
      return false;
    }
  }

  /**
   * Returns who has a block, best first. For a broadcast piece it may wait its turn.
   *
   * @param claim whether the caller will compute the block if nobody has it; then it waits for
   *     another who is doing so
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
    return locationsIn(
        call(Request.newBuilder()
                .setPlaceReplica(
                    PlaceReplica.newBuilder()
                        .setBlock(block.name())
                        .setLevel(level.name())
                        .setOrigin(origin.toWire())))
            .getHolders());
  }

  public StorageStatus status() {
    Usage usage =
        call(Request.newBuilder().setGetStatus(GetStatus.getDefaultInstance())).getUsage();
    return new StorageStatus(
        usage.getExecutorsList().stream()
            .collect(
                toMap(
                    ExecutorUsage::getContainer,
                    held -> new StorageStatus.Holdings(held.getBlocks(), held.getBytes()))),
        usage.getNodesList().stream()
            .collect(
                toMap(
                    held -> NodeId.of(held.getNode()).toString(),
                    held -> new StorageStatus.Holdings(held.getBlocks(), held.getBytes()))));
  }

  /**
   * Returns whether this is the attempt that readers will get. An offer without an answer may have
   * been accepted, so it is repeated for as long as the master would keep a silent container.
   */
  public boolean commit(MapOutput output) {
    Retry retry = new Retry(MAX_PAUSE, MAX_PAUSE, nanoClock);
    // The timeout includes the first call, which may itself wait long for its answer.
    retry.isWithin(executorTimeout);
    for (; ; retry.pause()) {
      try {
        return client
            .call(master, Request.newBuilder().setOfferMapOutput(output))
            .getMapOutputVerdict()
            .getChosen();
      } catch (StatusException e) {
        boolean unanswered =
            FailureKind.of(e) == FailureKind.UNREACHABLE || e.status() == Status.BUSY;
        if (!unanswered || !retry.isWithin(executorTimeout)) {
          throw asMasters(e);
        } else if (e.status() == Status.DEADLINE_EXCEEDED) {
          client.disconnect(master);
        }
      }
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
          : asMasters(e);
    }
  }

  public void withdraw(int shuffle, NodeOutputs outputs) {
    call(
        Request.newBuilder()
            .setWithdrawMapOutputs(
                WithdrawMapOutputs.newBuilder().setShuffle(shuffle).setOutputs(outputs)));
  }

  /** Makes any call to the master, such as one that a job's driver answers. */
  public Response call(Request.Builder request) {
    try {
      return client.call(master, request);
    } catch (StatusException e) {
      throw asMasters(e);
    }
  }

  /** A master out of reach must not be taken for lost data. */
  private static StorageException asMasters(StatusException e) {
    FailureKind kind = FailureKind.of(e);
    return kind != FailureKind.OTHER && kind != FailureKind.MISSING
        ? new StorageException("The master did not answer: " + e.getMessage(), e)
        : e;
  }
}
