package dev.bobbin.master;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.executor.internal.Membership;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.master.internal.LaunchContexts;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.page.StoragePage;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.storage.BlockManager;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.jspecify.annotations.Nullable;

/**
 * Tracks every block of an application, from inside its ApplicationMaster. It is safe for use by
 * many threads.
 *
 * <p>The client calls {@link #prepareApplicationMaster} before it submits. The ApplicationMaster
 * calls {@link #start}, and {@link #prepareContainer} for each container, in which {@link
 * BlockManager#open} then works.
 *
 * <p>A location in memory dies with its container, and one on disk only with its node. Blocks that
 * are never removed go when the application ends.
 */
public final class BlockManagerMaster implements AutoCloseable {
  private final MasterServer server;
  private final Configuration conf;

  @GuardedBy("this")
  private @Nullable StoragePage page;

  private BlockManagerMaster(Configuration conf) {
    this.conf = conf;
    server =
        new MasterServer(ContainerEnvironment.ofThisContainer(conf), conf, Membership.REFUSE_ALL);
  }

  /**
   * Gives an application its secret. Call it last, after the context's own tokens and service data
   * are set.
   */
  public static void prepareApplicationMaster(ContainerLaunchContext context, Configuration conf) {
    LaunchContexts.addSecret(context, Secret.random(), Settings.SERVICE_NAME.get(conf));
  }

  /** Starts the master, on a free port of this node. */
  public static BlockManagerMaster start(Configuration conf) {
    return new BlockManagerMaster(conf);
  }

  /**
   * Starts the storage page on a free port of this node, and returns the tracking URL to register
   * with. It answers YARN's web proxy alone, and admits only the application's owner until a node's
   * service has said what the cluster's ACL settings are.
   */
  public synchronized String startPage() {
    if (page == null) {
      page = StoragePage.ofThisContainer(server, conf);
    }
    return page.url();
  }

  /**
   * Admits the users in the application's view ACL to the page, as well as its owner and YARN's
   * administrators.
   *
   * @param acls from the answer to the ApplicationMaster's registration
   * @throws IllegalStateException if the page has not been started
   */
  public synchronized void allowViewers(Map<ApplicationAccessType, String> acls) {
    if (page == null) {
      throw new IllegalStateException("Call startPage first");
    }
    page.allow(acls);
  }

  /**
   * Adds what a container's BlockManager needs. Call it last, after the context's own environment,
   * tokens and service data are set.
   */
  public void prepareContainer(ContainerLaunchContext context) {
    server.prepareContainer(context);
  }

  /**
   * Drops the locations in a container's memory, and refuses its calls from now on. Call it for
   * each completed container that YARN reports; otherwise the master notices only after {@code
   * bobbin.executor.timeout}.
   */
  public void containerEnded(ContainerId container) {
    server.lose(new ExecutorId(container.toString()));
  }

  /**
   * Passes on the updated nodes of each answer from the ResourceManager. When YARN decommissions a
   * node, the master moves its map outputs and blocks to the application's other nodes, the
   * ApplicationMaster's own included. When YARN has lost one, readers stop waiting for it.
   *
   * <p>Start no more work on a node that is being decommissioned, and stop its containers when they
   * have finished theirs and {@link #isDrained} holds. The node is not free to go until then.
   */
  public void nodesUpdated(List<NodeReport> reports) {
    reports.forEach(server::nodeUpdated);
  }

  /**
   * Returns whether a node is being decommissioned, and all that it and its containers hold at the
   * moment is on another node too.
   */
  public boolean isDrained(NodeId node) {
    return server.nodeManagers().serviceOf(node).filter(server.state()::isDrained).isPresent();
  }

  /** Returns the ApplicationMaster's own BlockManager, which closes with the master. */
  public BlockManager blockManager() {
    return server.blockManager();
  }

  /** Registers a shuffle and its number of maps, up to 1,048,576. The call may be repeated. */
  public void registerShuffle(int shuffle, int maps) {
    server.state().registerShuffle(shuffle, maps);
  }

  /** Returns the maps of a registered shuffle that have not committed, or whose output was lost. */
  public List<Integer> missingMaps(int shuffle) {
    return server.state().missingMaps(shuffle).stream().boxed().toList();
  }

  /**
   * Removes a dataset's blocks from every container and node, and returns when they are gone.
   *
   * @throws dev.bobbin.block.StorageException if a node that is not lost keeps failing to do it.
   *     Repeat the call before the id is used again.
   */
  public void removeDataset(int dataset) {
    server.removeOrThrow(BlockGroup.dataset(dataset));
  }

  /** As {@link #removeDataset}, for a shuffle. It is no longer registered afterwards. */
  public void removeShuffle(int shuffle) {
    server.removeOrThrow(BlockGroup.shuffle(shuffle));
  }

  /** As {@link #removeDataset}, for a broadcast. */
  public void removeBroadcast(int broadcast) {
    server.removeOrThrow(BlockGroup.broadcast(broadcast));
  }

  /** Stops the master. Containers can find no block after this. */
  @Override
  public synchronized void close() {
    if (page != null) {
      page.close();
    }
    server.close();
  }
}
