package dev.bobbin.executor.internal;

import dev.bobbin.codec.Codec;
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
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.memory.MemoryBudget;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.shuffle.MapLocations;
import dev.bobbin.executor.internal.shuffle.ShuffleContext;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.time.Duration;
import org.apache.hadoop.conf.Configuration;

/** The parts of one container's storage, wired together. Nothing here listens or runs by itself. */
public record ContainerStorage(
    ContainerEnvironment placement,
    Transport transport,
    RpcClient client,
    MasterClient master,
    BlockReporter reporter,
    Counters counters,
    MemoryStore memory,
    Encoding encoding,
    BlockCache cache,
    Replicator replicator,
    BlockSender sender,
    ShuffleContext shuffles,
    Broadcasts broadcasts,
    PieceFiles pieceFiles,
    Duration executorTimeout)
    implements AutoCloseable {

  /** What Hadoop's classes, Netty and the JVM keep on the heap whatever the work. */
  private static final long FIXED_HEAP_BYTES = 24 << 20;

  private static final int CORES_PER_EVENT_LOOP = 4;

  /** For a JVM that Bobbin did not start, and so has set nothing aside off the heap. */
  public static ContainerStorage open(ContainerEnvironment placement, Configuration conf) {
    long offHeap = Settings.OFF_HEAP_MEMORY.get(conf);
    return open(placement, conf, offHeap > 0 ? offHeap : Runtime.getRuntime().maxMemory() / 16);
  }

  /** Takes its budget from the heap of this JVM. */
  public static ContainerStorage open(
      ContainerEnvironment placement, Configuration conf, long offHeapBytes) {
    long heap = Runtime.getRuntime().maxMemory();
    long total =
        Math.max(heap / 2, heap - FIXED_HEAP_BYTES) / 100 * Settings.MEMORY_PERCENT.get(conf);
    return open(
        placement, conf, new MemoryBudget(total, offHeapBytes, Settings.EXECUTOR_CORES.get(conf)));
  }

  public static ContainerStorage open(
      ContainerEnvironment placement, Configuration conf, MemoryBudget budget) {
    int cores = Settings.EXECUTOR_CORES.get(conf);
    Encoding encoding =
        new Encoding(
            Settings.COMPRESSION.get(conf),
            Settings.MEMORY_COMPRESSION.get(conf),
            budget.maxRecordBytes());
    Duration timeout = Settings.NETWORK_TIMEOUT.get(conf);
    Counters counters = new Counters();

    Transport transport = new Transport("io", 1 + (cores - 1) / CORES_PER_EVENT_LOOP, conf);
    RpcClient client = new RpcClient(transport, placement.self(), placement.secret(), timeout);
    MasterClient master =
        new MasterClient(client, placement.master(), Settings.EXECUTOR_TIMEOUT.get(conf));
    NodeClient nodes =
        new NodeClient(client, master, counters, placement.node(), Settings.NODE_TIMEOUT.get(conf));
    BlockReporter reporter =
        new BlockReporter(
            beat -> master.heartbeat(beat.toBuilder().setMemory(budget.use()).build()), counters);

    EvictionHandler keeper = new EvictionHandler(nodes, reporter, counters);
    MemoryStore memory = new MemoryStore(budget, keeper);
    BlockFinder finder = new BlockFinder(nodes, master, reporter, memory, counters, timeout);
    Replicator replicator = new Replicator(memory, master, keeper);
    BlockCache cache = new BlockCache(memory, keeper, finder, replicator);
    ShuffleContext shuffles =
        new ShuffleContext(
            memory,
            encoding,
            nodes,
            new MapLocations(master, reporter, counters),
            placement.localDirs(),
            counters);
    Broadcasts broadcasts =
        new Broadcasts(
            memory, cache, keeper, new PieceFetcher(memory, finder, cache, counters), encoding);
    PieceFiles pieceFiles = new PieceFiles(placement.localDirs(), encoding, reporter);
    return new ContainerStorage(
        placement,
        transport,
        client,
        master,
        reporter,
        counters,
        memory,
        encoding,
        cache,
        replicator,
        new BlockSender(memory, pieceFiles::open, reporter, counters),
        shuffles,
        broadcasts,
        pieceFiles,
        Settings.EXECUTOR_TIMEOUT.get(conf));
  }

  public <T> BlockFormat<T> format(Codec<T> codec) {
    return new BlockFormat.Values<>(codec, encoding);
  }

  /**
   * Drops what this container holds of a group, and returns once the master has heard of all that
   * it did with it.
   */
  void remove(BlockGroup group) {
    memory.remove(group::contains);
    if (group.kind() == GroupKind.SHUFFLE) {
      shuffles.locations().forget(group.id());
    } else if (group.kind() == GroupKind.BROADCAST) {
      broadcasts.forget(group.id());
    }
    if (group.kind() == GroupKind.DATASET && counters.hasUsed(group.id())) {
      reporter.heartbeat();
      counters.forget(group.id());
    }
    reporter.flush();
  }

  /** Leaves on the node what may outlive this container, and returns once the master knows. */
  void retire() {
    memory.saveAll();
    reporter.heartbeat();
  }

  @Override
  public void close() {
    memory.remove(block -> true);
    client.close();
    transport.close();
  }
}
