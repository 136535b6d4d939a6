package dev.bobbin.executor.internal;

import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Status;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A container's place in the application: it listens for peers, is registered, and sends
 * heartbeats.
 */
public final class Membership implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
  private static final Duration HEARTBEAT_PAUSE = Duration.ofSeconds(1);
  private static final int WORKER_THREADS = 4;

  private final ContainerStorage storage;
  private final RpcServer server;
  private final ExecutorService heartbeats;
  private final CompletableFuture<String> fenced = new CompletableFuture<>();
  private volatile long lastAnswer = System.nanoTime();

  /**
   * Joins the application, and takes over the storage.
   *
   * @param tasks serves the requests that are not about blocks
   */
  public Membership(ContainerStorage storage, int taskSlots, Session tasks) {
    this.storage = storage;
    ContainerEnvironment placement = storage.placement();
    String host = placement.node().host();
    RpcServer listening = null;
    FencedContainers lostPeers = new FencedContainers();
    try {
      listening =
          new RpcServer(
              storage.transport(),
              "peers",
              new InetSocketAddress(host, 0),
              ServerLimits.inContainer(WORKER_THREADS),
              Authenticator.forAttempt(
                  placement.self(),
                  placement.secret(),
                  caller -> new PeerSession(storage, lostPeers, caller.container(), tasks)));
      storage.master().register(new Address(host, listening.port()), placement.node(), taskSlots);
    } catch (RuntimeException e) {
      if (listening != null) {
        listening.close();
      }
      storage.close();
      throw e;
    }
    server = listening;
    heartbeats = Threads.repeat("heartbeat", HEARTBEAT_PAUSE, this::heartbeat);
  }

  /** Waits until the master has written this container off, and returns why. */
  public String awaitFenced() {
    return fenced.join();
  }

  private void heartbeat() {
    try {
      storage.reporter().heartbeat();
      lastAnswer = System.nanoTime();
    } catch (StorageException e) {
      boolean refused = e instanceof StatusException failure && failure.status() == Status.FENCED;
      // After this long the master has written the container off, if there still is a master.
      if (!refused && System.nanoTime() - lastAnswer < storage.executorTimeout().toNanos()) {
        LOG.warn("A heartbeat failed: {}", e.getMessage());
      } else {
        fenced.complete(e.getMessage());
      }
    }
  }

  @Override
  public void close() {
    if (heartbeats.isShutdown()) {
      return;
    }
    try {
      try {
        // Saving a large cache may take longer than the master waits for a heartbeat.
        storage.retire();
      } finally {
        Threads.drain(heartbeats);
      }
      storage.master().unregister();
    } catch (StorageException e) {
      LOG.info("Left without telling the master: {}", e.getMessage());
    }
    server.close();
    storage.close();
  }
}
