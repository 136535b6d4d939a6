package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.Limits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.shuffle.Merger;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The running service: its parts, wired together, and what each of YARN's events means to them. */
public final class NodeServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeServer.class);

  private static final int MAX_EVENT_LOOPS = 4;

  /**
   * Deletes and closes files. Its queue holds one entry per container or file that YARN or a cache
   * let go.
   */
  private final ExecutorService janitor = Threads.pool("janitor", 1);

  private final Transport transport =
      new Transport(
          "service-io", Math.min(MAX_EVENT_LOOPS, Runtime.getRuntime().availableProcessors()));
  private final NodeStorage storage;
  private final Merger merger;
  private final ApplicationRegistry registry;
  private final RpcServer server;

  public NodeServer(ServiceSettings settings) {
    storage =
        new NodeStorage(
            settings.localDirs(),
            settings.openFiles(),
            settings.indexCacheBytes(),
            settings.maxBlockBytes(),
            janitor);
    merger = new Merger(settings.mergeBytesPerSecond());
    registry = new ApplicationRegistry(storage, merger);
    try {
      server =
          new RpcServer(
              transport,
              "service-disk",
              settings.address(),
              new RpcServer.Bounds(
                  settings.diskThreads(), settings.connections(), Limits.MAX_SERVICE_MESSAGE_BYTES),
              registry);
    } catch (StatusException e) {
      closeBelowServer();
      throw new IllegalArgumentException(
          e.getMessage() + ". Set " + Settings.SERVICE_PORT.key() + " to a free port.", e);
    }
    storage.sweep();
    LOG.info(
        "Bobbin listens on port {} ({}) and stores blocks in {}",
        port(),
        transport.kind(),
        settings.localDirs());
  }

  public int port() {
    return server.port();
  }

  public void applicationStarted(String application, Secret secret) {
    if (registry.register(application, secret)) {
      LOG.info("Registered {}", application);
    }
  }

  public void applicationStopped(String application) {
    if (registry.unregister(application)) {
      server.disconnect(caller -> caller.application().equals(application));
      LOG.info("{} has ended; deleting its blocks", application);
    }
  }

  public void containerStarted(Identity container) {
    registry.sawAttempt(container);
  }

  public void containerStopped(Identity container) {
    registry
        .storeOf(container)
        .ifPresent(
            store -> {
              server.disconnect(container::equals);
              storage.inBackground(() -> store.blocks.removeSpills(container.container()));
            });
  }

  @Override
  public void close() {
    server.close();
    closeBelowServer();
  }

  private void closeBelowServer() {
    merger.close();
    transport.close();
    storage.close();
    Threads.drain(janitor);
  }
}
