package dev.bobbin.executor.internal;

import dev.bobbin.executor.internal.broadcast.Broadcasts;
import dev.bobbin.executor.internal.broadcast.PieceFetcher;
import dev.bobbin.executor.internal.broadcast.PieceFiles;
import dev.bobbin.executor.internal.cache.BlockCache;
import dev.bobbin.executor.internal.cache.BlockFinder;
import dev.bobbin.executor.internal.cache.BlockSender;
import dev.bobbin.executor.internal.cache.EvictionHandler;
import dev.bobbin.executor.internal.cache.Replicator;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.memory.MemoryBudget;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.shuffle.MapLocations;
import dev.bobbin.executor.internal.shuffle.ShuffleContext;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.time.Duration;
import org.apache.hadoop.conf.Configuration;

/**
 * Builds the parts of one container's storage and wires them together. Only a container's entry
 * point uses this class: every other gets the parts that it needs through its constructor.
 */
public final class ContainerStorage implements AutoCloseable {
  /** The heap that Hadoop's classes, Netty and the JVM use regardless of the work. */
  private static final long FIXED_HEAP_BYTES = 24 << 20;

  private static final int CORES_PER_EVENT_LOOP = 4;

  private final ContainerEnvironment environment;
  private final Counters counters = new Counters();
  private final Transport transport;
  private final RpcClient client;
  private final MasterClient master;
  private final NodeClient nodes;
  private final BlockReporter reporter;
  private final MemoryStore memory;
  private final BlockCache cache;
  private final ShuffleContext shuffles;
  private final Broadcasts broadcasts;
  private final PieceFiles pieceFiles;
  private final PeerServer peers;

  /** Opens storage in a JVM that Bobbin did not size. Off-heap defaults to 1/16 of the heap. */
  public static ContainerStorage open(
      ContainerEnvironment self, Address master, Configuration conf) {
    long offHeap = Settings.OFF_HEAP_MEMORY.get(conf);
    return open(self, master, conf, offHeap > 0 ? offHeap : Runtime.getRuntime().maxMemory() / 16);
  }

  /** Opens a storage that takes its budget from the heap of this JVM. */
  public static ContainerStorage open(
      ContainerEnvironment self, Address master, Configuration conf, long offHeapBytes) {
    long heap = Runtime.getRuntime().maxMemory();
    long total =
        Math.max(heap / 2, heap - FIXED_HEAP_BYTES) / 100 * Settings.MEMORY_PERCENT.get(conf);
    return new ContainerStorage(
        self,
        master,
        conf,
        new MemoryBudget(total, offHeapBytes, Settings.EXECUTOR_CORES.get(conf)));
  }

  public ContainerStorage(
      ContainerEnvironment self, Address masterAddress, Configuration conf, MemoryBudget budget) {
    environment = self;
    Duration executorTimeout = Settings.EXECUTOR_TIMEOUT.get(conf);
    int cores = Settings.EXECUTOR_CORES.get(conf);
    Encoding encoding =
        new Encoding(
            Settings.COMPRESSION.get(conf),
            Settings.MEMORY_COMPRESSION.get(conf),
            budget.maxRecordBytes());
    Duration timeout = Settings.NETWORK_TIMEOUT.get(conf);

    transport = new Transport("io", 1 + (cores - 1) / CORES_PER_EVENT_LOOP, conf);
    client = new RpcClient(transport, self.self(), self.secret(), timeout, self.node().address());
    master = new MasterClient(client, masterAddress, executorTimeout, System::nanoTime);
    Duration nodeTimeout = Settings.NODE_TIMEOUT.get(conf);
    nodes = new NodeClient(client, master, counters, self.node(), nodeTimeout, System::nanoTime);
    reporter =
        new BlockReporter(
            beat -> master.heartbeat(beat.toBuilder().setMemory(budget.use()).build()), counters);

    EvictionHandler evictions = new EvictionHandler(nodes, reporter, counters);
    memory = new MemoryStore(budget, evictions);
    BlockFinder finder = new BlockFinder(nodes, master, reporter, memory, counters, timeout);
    Replicator replicator = new Replicator(memory, master, nodes, reporter, counters);
    cache = new BlockCache(memory, evictions, finder, replicator, reporter, counters);
    MapLocations locations = new MapLocations(master, reporter, counters);
    shuffles =
        new ShuffleContext(memory, encoding, nodes, master, locations, self.localDirs(), counters);
    PieceFetcher fetcher = new PieceFetcher(memory, finder, cache, counters);
    broadcasts = new Broadcasts(memory, cache, nodes, reporter, fetcher, encoding);
    pieceFiles = new PieceFiles(self.localDirs(), encoding, reporter, counters);
    BlockSender sender = new BlockSender(memory, pieceFiles::open, reporter, counters);
    peers = new PeerServer(memory, sender, replicator, reporter, counters, this::invalidate);
  }

  private void invalidate(BlockGroup group) {
    if (group.kind() == GroupKind.SHUFFLE) {
      shuffles.locations().invalidate(group.id());
    } else if (group.kind() == GroupKind.BROADCAST) {
      broadcasts.invalidate(group.id());
    }
  }

  /**
   * Listens for peers, and registers with the master. If that fails, this storage is closed.
   *
   * @param tasks serves the requests that are not about blocks
   */
  public Membership join(int taskSlots, Session tasks) {
    try {
      return new Membership(environment, transport, peers, tasks, taskSlots, master, reporter);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  public Counters counters() {
    return counters;
  }

  public Transport transport() {
    return transport;
  }

  public MasterClient master() {
    return master;
  }

  public NodeClient nodes() {
    return nodes;
  }

  public BlockReporter reporter() {
    return reporter;
  }

  public MemoryStore memory() {
    return memory;
  }

  public BlockCache cache() {
    return cache;
  }

  public ShuffleContext shuffles() {
    return shuffles;
  }

  public Broadcasts broadcasts() {
    return broadcasts;
  }

  public PieceFiles pieceFiles() {
    return pieceFiles;
  }

  @Override
  public void close() {
    memory.remove(block -> true);
    client.close();
    transport.close();
  }
}
