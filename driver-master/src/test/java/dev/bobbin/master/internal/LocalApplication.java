package dev.bobbin.master.internal;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static dev.bobbin.protocol.testing.Fixtures.openFilesUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.ContainerBlockManager;
import dev.bobbin.executor.internal.ContainerStorage;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.memory.MemoryBudget;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.DrainStatus;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.ExecutorUsage;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.protocol.testing.Wire;
import dev.bobbin.service.internal.NodeServer;
import dev.bobbin.service.internal.runtime.NodeRuntime;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import dev.bobbin.service.internal.storage.disk.DiskLocks;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.storage.StorageStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjIntConsumer;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.Records;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * An application in one JVM, with everything real but YARN: services, a master and BlockManagers,
 * on sockets and files. After a test, it checks that no byte, pin, buffer or file has leaked.
 */
public final class LocalApplication implements BeforeEachCallback, AfterEachCallback {
  public static final long DEFAULT_BUDGET = 32 << 20;
  public static final int NODES_PER_RACK = 4;

  /** Node <i>n</i> is 127.0.0.<i>n + 1</i>. */
  static final class NumberedRacks extends org.apache.hadoop.net.ScriptBasedMapping {
    @Override
    public List<String> resolve(List<String> hosts) {
      return hosts.stream()
          .map(
              host ->
                  "/rack" + (Integer.parseInt(host.replace("127.0.0.", "")) - 1) / NODES_PER_RACK)
          .toList();
    }
  }

  /** A container's BlockManager, and its internal parts. */
  public record Executor(
      ContainerEnvironment environment, BlockManager blocks, ContainerStorage storage) {
    public long count(Counter counter) {
      return storage.counters().get(counter);
    }

    public ExecutorId id() {
      return environment.executor();
    }
  }

  public final Configuration conf = new Configuration(false);
  private final Secret secret = Secret.random();
  private final Map<Integer, NodeRuntime> nodes = new HashMap<>();
  private final Map<Integer, Integer> ports = new HashMap<>();
  private final Map<Integer, Wire> wires = new HashMap<>();
  private final List<Executor> executors = new ArrayList<>();
  private Path folder;
  private MasterServer master;
  private int containers;

  public LocalApplication() {
    this(Map.of());
  }

  public LocalApplication(Map<String, String> settings) {
    conf.set(
        CommonConfigurationKeysPublic.NET_TOPOLOGY_NODE_SWITCH_MAPPING_IMPL_KEY,
        NumberedRacks.class.getName());
    conf.set(YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE, "100");
    conf.set("bobbin.service.disk-reserve-percent", "0");
    conf.set("bobbin.service.port", "0");
    conf.set("bobbin.service.disk-threads", "2");
    conf.set("bobbin.service.open-files", "64");
    conf.set("bobbin.service.index-cache", "1m");
    conf.set("bobbin.node.timeout", "1s");
    settings.forEach(conf::set);
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    folder = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "application");
    master = new MasterServer(environment(0), conf, request -> Reply.ok());
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException {
    try {
      audit();
    } finally {
      executors.forEach(executor -> executor.blocks().close());
      master.close();
      nodes.values().forEach(NodeRuntime::close);
      for (Wire wire : wires.values()) {
        wire.close();
      }
    }
    assertThat(executors)
        .allSatisfy(executor -> assertThat(blockBytes(executor.storage())).isZero());
    assertThat(openFilesUnder(folder)).isEmpty();
    FileUtil.fullyDelete(folder.toFile());
  }

  private void audit() {
    await()
        .pollDelay(Duration.ZERO)
        .untilAsserted(
            () -> {
              Executor driver =
                  new Executor(master.environment(), master.blockManager(), master.storage());
              for (Executor executor :
                  Stream.concat(Stream.of(driver), executors.stream()).toList()) {
                ContainerStorage storage = executor.storage();
                assertThat(storage.memory().pins()).as("pins").isZero();
                assertThat(storage.memory().budget().use().getTasks()).as("task memory").isZero();
                assertThat(storage.transport().buffersInUse()).as("network buffers").isZero();
                assertThat(blockBytes(storage))
                    .as("memory for blocks, against the master's books")
                    .isEqualTo(
                        master.state().usage().getExecutorsList().stream()
                            .filter(usage -> usage.getContainer().equals(executor.id().container()))
                            .mapToLong(ExecutorUsage::getBytes)
                            .sum());
              }
              assertThat(fileNames()).noneMatch(name -> name.startsWith("temp_"));
            });
  }

  private static long blockBytes(ContainerStorage storage) {
    return storage.memory().budget().use().getStorage()
        + storage.memory().budget().use().getOffHeap();
  }

  /** Checks that no executor, node or table of the master's has a block. */
  public void assertHoldsNothing() {
    audit();
    StorageStatus status = master.blockManager().status();
    assertThat(Stream.concat(status.memory().values().stream(), status.disk().values().stream()))
        .containsOnly(new StorageStatus.Holdings(0, 0));
    assertThat(fileNames()).isEmpty();
  }

  /** Registers a shuffle, and has one executor write and commit each of its maps. */
  public <K, V> void writeMaps(
      Executor executor,
      Shuffle<K, V> shuffle,
      int maps,
      ObjIntConsumer<ShuffleWriter<K, V>> write) {
    master.state().registerShuffle(shuffle.id(), maps);
    for (int map = 0; map < maps; map++) {
      try (MapOutputWriter<K, V> writer = executor.blocks().writer(shuffle, map, 0)) {
        write.accept(writer, map);
        assertThat(writer.commit()).isTrue();
      }
    }
  }

  /** Ends an executor without letting it save anything. */
  public void kill(Executor executor) {
    master.lose(executor.id());
    executor.storage().memory().remove(block -> true);
    executor.blocks().close();
  }

  /** Returns how many of the reducers' spills are open. */
  public long openSpills() {
    return openFilesUnder(folder).stream()
        .filter(file -> file.getFileName().toString().startsWith("temp_local"))
        .count();
  }

  /** Returns a client that calls as an executor does, and whose connections end with it. */
  public RpcClient clientOf(Executor executor) {
    return new RpcClient(
        executor.storage().transport(),
        executor.environment().self(),
        secret,
        Settings.NETWORK_TIMEOUT.get(conf));
  }

  public MasterServer master() {
    return master;
  }

  public Executor executor(int node) {
    return executor(node, DEFAULT_BUDGET);
  }

  /** Starts an executor, and its node if that is new. The master is on node 0. */
  public Executor executor(int node, long budget) {
    return executor(node, budget, master.address());
  }

  /** Starts an executor that reaches the master through a wire. */
  public Executor executor(int node, Wire toMaster) {
    return executor(node, DEFAULT_BUDGET, new Address(master.address().host(), toMaster.port()));
  }

  private Executor executor(int node, long budget, Address masterAddress) {
    ContainerEnvironment self = environment(node);
    ContainerStorage storage =
        new ContainerStorage(
            self,
            masterAddress,
            conf,
            new MemoryBudget(budget, budget / 2, Settings.EXECUTOR_CORES.get(conf)));
    Executor executor = new Executor(self, new ContainerBlockManager(storage), storage);
    executors.add(executor);
    return executor;
  }

  /** Tells the master of a node's new state, as an ApplicationMaster passes it on from YARN. */
  public void report(int node, NodeState state) {
    NodeReport report = Records.newRecord(NodeReport.class);
    report.setNodeId(org.apache.hadoop.yarn.api.records.NodeId.newInstance(host(node), 0));
    report.setNodeState(state);
    master.nodeUpdated(report);
  }

  /** Starts to decommission a node, and tells its service what that would hear from YARN. */
  public void decommission(int node) {
    nodes.get(node).drain().setDraining(true);
    report(node, NodeState.DECOMMISSIONING);
  }

  public DrainStatus drainStatus(int node) {
    return nodes.get(node).drain().status();
  }

  public void stopNode(int node) {
    nodes.remove(node).close();
  }

  /**
   * Starts a node that was stopped. Without its recovery state, it is a new store on the old port.
   */
  public void restartNode(int node, boolean recover) {
    if (!recover) {
      FileUtil.fullyDeleteContents(recoveryDir(node).toFile());
    }
    NodeRuntime server = startNode(node);
    if (!recover) {
      server.applicationStarted(
          NodeRuntime.MAIN_SERVICE, Ids.application(1).toString(), "", ServiceData.encode(secret));
    }
    nodes.put(node, server);
  }

  /** Starts a new node, which everyone reaches through a wire. */
  public Wire nodeOnWire(int node) throws IOException {
    nodes.put(node, startNode(node));
    wires.put(node, new Wire(address(node)));
    return wires.get(node);
  }

  public NodeId node(int node) {
    return new NodeId(address(node));
  }

  public Address address(int node) {
    NodeRuntime server = nodes.computeIfAbsent(node, this::startNode);
    return new Address(
        host(node),
        wires.containsKey(node) ? wires.get(node).port() : server.port(),
        server.store());
  }

  public List<Path> localDirs(int node) {
    Path disks = folder.resolve("disks").resolve("node" + node);
    return List.of(disks.resolve("a"), disks.resolve("b"));
  }

  public List<String> fileNames() {
    return withoutLocks(fileNamesUnder(folder.resolve("disks")));
  }

  public List<String> fileNames(int node) {
    return withoutLocks(fileNamesUnder(localDirs(node).get(0).getParent()));
  }

  /** The service's locks on its local directories stay for ever. */
  private static List<String> withoutLocks(List<String> names) {
    return names.stream().filter(name -> !name.endsWith(".lock")).toList();
  }

  public Path fileOf(BlockId block) {
    return filesUnder(folder).stream()
        .filter(file -> file.endsWith(block.name()))
        .findAny()
        .orElseThrow();
  }

  private ContainerEnvironment environment(int node) {
    NodeId id = node(node);
    Identity self = Ids.container(1, 1, ++containers);
    nodes
        .get(node)
        .applicationStarted(
            NodeRuntime.MAIN_SERVICE, self.application(), "", ServiceData.encode(secret));
    return new ContainerEnvironment(
        self, secret, id, List.of(folder.resolve("disks").resolve(self.container())));
  }

  private NodeRuntime startNode(int node) {
    for (Path dir : localDirs(node)) {
      Io.run(() -> Files.createDirectories(dir));
    }
    Io.run(() -> Files.createDirectories(recoveryDir(node)));
    Configuration own = new Configuration(conf);
    own.set(YarnConfiguration.NM_BIND_HOST, host(node));
    own.setInt("bobbin.service.port", ports.getOrDefault(node, 0));
    NodeRuntime server =
        NodeServer.start(
            ServiceSettings.read(own, localDirs(node), recoveryDir(node)),
            new DiskLocks(localDirs(node)));
    ports.put(node, server.port());
    return server;
  }

  private Path recoveryDir(int node) {
    return folder.resolve("recovery" + node);
  }

  private static String host(int node) {
    return "127.0.0." + (node + 1);
  }
}
