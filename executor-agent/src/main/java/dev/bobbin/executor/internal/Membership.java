package dev.bobbin.executor.internal;

import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.wire.Status;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A container's registration with the master, its heartbeats, and its server for peers. */
public final class Membership implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
  private static final Duration HEARTBEAT_PAUSE = Duration.ofSeconds(1);
  private static final int WORKER_THREADS = 4;

  /** The session for a server that answers only requests about storage. */
  public static final Session REFUSE_ALL =
      request -> {
        throw Session.unsupported(request);
      };

  private final PeerServer peers;
  private final MasterClient master;
  private final BlockReporter reporter;
  private final RpcServer server;
  private final ExecutorService heartbeats;
  private final CompletableFuture<String> fenced = new CompletableFuture<>();

  Membership(
      ContainerEnvironment self,
      Transport transport,
      PeerServer peers,
      Session tasks,
      int taskSlots,
      MasterClient master,
      BlockReporter reporter) {
    this.peers = peers;
    this.master = master;
    this.reporter = reporter;
    String host = self.node().host();
    Authenticator authenticator =
        Authenticator.forAttempt(
            self.self(),
            self.secret(),
            caller -> request -> peers.serve(caller.container(), request, tasks));
    ServerLimits limits = ServerLimits.inContainer(WORKER_THREADS);
    server =
        new RpcServer(transport, "peers", new InetSocketAddress(host, 0), limits, authenticator);
    try {
      master.register(new Address(host, server.port()), self.node(), taskSlots);
    } catch (RuntimeException e) {
      server.close();
      throw e;
    }
    heartbeats = Threads.repeat("heartbeat", HEARTBEAT_PAUSE, this::heartbeat);
  }

  /** Waits until the master has declared this container lost, and returns why. */
  public String awaitFenced() {
    return fenced.join();
  }

  private void heartbeat() {
    try {
      reporter.heartbeat();
    } catch (StorageException e) {
      boolean refused = e instanceof StatusException failure && failure.status() == Status.FENCED;
      // After the timeout, the master has either declared this container lost or ended.
      if (!refused && !master.isOverdue()) {
        LOG.warn("A heartbeat failed: {}", e.getMessage());
      } else {
        fenced.complete(e.getMessage());
      }
    }
  }

  @Override
  public void close() {
    try {
      try {
        // Keep sending heartbeats, since saving a large cache may outlast the executor timeout.
        peers.retire(false);
      } finally {
        Threads.drain(heartbeats);
      }
      master.unregister();
    } catch (StorageException e) {
      LOG.info("Left without telling the master: {}", e.getMessage());
    }
    server.close();
  }
}
