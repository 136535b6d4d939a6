package dev.bobbin.service.internal.runtime;

import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.concurrent.ExecutorService;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterNodesRequest;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks the ResourceManager, as the NodeManager's user, whether it is decommissioning this node.
 * YARN tells neither the NodeManager nor its services.
 */
public final class DecommissionWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DecommissionWatch.class);
  private static final long CONNECT_MILLIS = 10_000;

  private final Configuration conf;
  private final Drain drain;
  private final ExecutorService thread;
  private volatile @Nullable ApplicationClientProtocol resourceManager;
  private boolean failing;

  public DecommissionWatch(Configuration nodeManager, Drain drain) {
    this.drain = drain;
    conf = new Configuration(nodeManager);
    // By default, Hadoop's client retries for a quarter of an hour, and logs each try.
    conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, CONNECT_MILLIS);
    conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, CONNECT_MILLIS / 2);
    conf.setInt(CommonConfigurationKeysPublic.IPC_CLIENT_CONNECT_MAX_RETRIES_KEY, 0);
    thread = Threads.repeat("drain-check", Settings.SERVICE_DRAIN_CHECK.get(conf), this::check);
  }

  private void check() {
    try {
      GetClusterNodesRequest request =
          GetClusterNodesRequest.newInstance(EnumSet.of(NodeState.DECOMMISSIONING));
      boolean draining =
          connect().getClusterNodes(request).getNodeReports().stream()
              .anyMatch(report -> isThisNode(report.getNodeId()));
      if (draining != drain.isDraining()) {
        LOG.info(draining ? "YARN is decommissioning this node" : "This node stays after all");
        drain.setDraining(draining);
      }
      failing = false;
    } catch (IOException | YarnException e) {
      if (!failing && !thread.isShutdown()) {
        LOG.warn("Cannot ask the ResourceManager whether this node drains: {}", e.toString());
      }
      failing = true;
    }
  }

  private ApplicationClientProtocol connect() throws IOException {
    ApplicationClientProtocol proxy = resourceManager;
    if (proxy == null) {
      proxy = ClientRMProxy.createRMProxy(conf, ApplicationClientProtocol.class);
      resourceManager = proxy;
    }
    return proxy;
  }

  /** Where the port is not fixed the host decides, as it does in YARN's exclude file. */
  private boolean isThisNode(NodeId node) {
    InetSocketAddress self =
        conf.getSocketAddr(
            YarnConfiguration.NM_ADDRESS,
            YarnConfiguration.DEFAULT_NM_ADDRESS,
            YarnConfiguration.DEFAULT_NM_PORT);
    InetSocketAddress other = new InetSocketAddress(node.getHost(), node.getPort());
    if (self.isUnresolved() || other.isUnresolved()) {
      return false;
    }
    boolean sameHost =
        self.getAddress().isAnyLocalAddress()
            ? NetUtils.isLocalAddress(other.getAddress())
            : self.getAddress().equals(other.getAddress());
    return sameHost && (self.getPort() == 0 || self.getPort() == other.getPort());
  }

  @Override
  public void close() {
    thread.shutdownNow();
    Threads.drain(thread);
    ApplicationClientProtocol proxy = resourceManager;
    if (proxy != null) {
      RPC.stopProxy(proxy);
    }
  }
}
