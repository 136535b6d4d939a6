package dev.bobbin.service.internal;

import static java.util.stream.Collectors.toMap;

import dev.bobbin.protocol.internal.Release;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.settings.Setting;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.service.internal.disk.DiskLocks;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.recovery.ApplicationRecord;
import dev.bobbin.service.internal.recovery.NodeRecord;
import dev.bobbin.service.internal.recovery.RecoveryState;
import dev.bobbin.service.internal.shuffle.Merger;
import dev.bobbin.service.internal.spark.SparkFront;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.MetricsSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The running service: its parts, wired together, and what each of YARN's events means to them. */
public final class NodeServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeServer.class);
  private static final int MAX_EVENT_LOOPS = 4;
  private static final Duration PROBE_PAUSE = Duration.ofSeconds(2);

  /** Deletes files. Its queue holds one entry per container or application that has ended. */
  private final ExecutorService janitor = Threads.pool("janitor", 1);

  /**
   * Writes the recovery state, which must not wait for a large deletion. Its queue holds one entry
   * per application.
   */
  private final ExecutorService recorder = Threads.pool("recovery", 1);

  private final DiskLocks locks;
  private final ExecutorService prober;
  private final Transport transport;
  private final NodeStorage storage;
  private final Merger merger;
  private final ApplicationRegistry registry;
  private final ServiceMetrics metrics;
  private final RpcServer server;
  private final @Nullable SparkFront spark;
  private volatile @Nullable Identity lastStarted;

  /** Locks the local directories, and starts. */
  public NodeServer(ServiceSettings settings) {
    this(settings, new DiskLocks(settings.localDirs()));
  }

  /**
   * Recovers what an earlier run left, and only then listens.
   *
   * @param locks on the local directories; they are closed with this
   */
  public NodeServer(ServiceSettings settings, DiskLocks locks) {
    this.locks = locks;
    transport =
        new Transport(
            "service-io",
            Math.min(MAX_EVENT_LOOPS, Runtime.getRuntime().availableProcessors()),
            withoutContainerPorts(settings.conf()));
    RecoveryState recovery = new RecoveryState(settings.recovery());
    // Under another address this is another node to the masters, which has missed their removals.
    Optional<NodeRecord> earlier =
        recovery.loadNode().filter(node -> keepsPort(node, settings.address()));
    NodeRecord identity = earlier.orElseGet(NodeRecord::fresh);
    Map<String, ApplicationRecord> applications = recovery.loadApplications();
    storage =
        new NodeStorage(
            settings.localDirs(),
            locks,
            settings.limits(),
            earlier.isEmpty()
                ? Map.of()
                : applications.entrySet().stream()
                    .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().attempt())),
            application -> earlier.isPresent() && recovery.isUnread(application),
            recovery,
            janitor);
    prober = Threads.repeat("disk-probe", PROBE_PAUSE, storage::probeDisks);
    merger = new Merger(settings.mergeBytesPerSecond());
    registry =
        new ApplicationRegistry(
            identity.store(), new NodeDescriber(settings, storage), merger, recovery, recorder);
    applications.forEach(registry::restore);
    spark =
        settings.spark() == null
            ? null
            : new SparkFront(settings.spark(), settings.localDirs(), storage, recovery, recorder);
    metrics =
        new ServiceMetrics(
            Settings.SERVICE_LATENCY_WINDOW.get(settings.conf()),
            storage,
            registry::diskUse,
            this::load);
    try {
      server = listen(settings, identity.port());
    } catch (StatusException e) {
      closeBelowServer();
      throw portIsTaken(Settings.SERVICE_PORT, e);
    } catch (IllegalArgumentException e) {
      closeBelowServer();
      throw e;
    }
    try {
      if (spark != null) {
        spark.listenOn(server);
      }
    } catch (StatusException e) {
      close();
      throw portIsTaken(Settings.SPARK_PORT, e);
    }
    recovery.save(new NodeRecord(identity.store(), port()));
    LOG.info(
        "Bobbin {} listens on port {} ({}) and stores blocks in {}. {}",
        Release.VERSION,
        port(),
        transport.kind(),
        settings.localDirs(),
        settings.recovery() == null
            ? "Recovery is off, so a restart loses them."
            : "It has recovered " + applications.size() + " applications.");
  }

  private static IllegalArgumentException portIsTaken(Setting<?> port, StatusException failure) {
    return new IllegalArgumentException(
        failure.getMessage() + ". Set " + port.key() + " to a free port.", failure);
  }

  /** Where any port will do, the earlier one comes first: running containers know no other. */
  private static boolean keepsPort(NodeRecord earlier, InetSocketAddress wanted) {
    boolean keeps =
        earlier.port() == 0
            || (wanted.getPort() == 0
                ? isFree(wanted.getAddress(), earlier.port())
                : wanted.getPort() == earlier.port());
    if (!keeps) {
      LOG.warn(
          "Running applications lose their blocks here, because the port is no longer {}",
          earlier.port());
    }
    return keeps;
  }

  private static boolean isFree(InetAddress host, int port) {
    try (ServerSocket trial = new ServerSocket(port, 1, host)) {
      return trial.isBound();
    } catch (IOException taken) {
      return false;
    }
  }

  private RpcServer listen(ServiceSettings settings, int earlierPort) {
    InetSocketAddress address = settings.address();
    return new RpcServer(
        transport,
        "service-disk",
        earlierPort == 0 ? address : new InetSocketAddress(address.getAddress(), earlierPort),
        settings.bounds(),
        registry,
        metrics.traffic);
  }

  public int port() {
    return server.port();
  }

  /** Returns the identity of the store, which is new whenever its blocks have not survived. */
  public long store() {
    return registry.store();
  }

  public RpcServer.Load load() {
    return server.load();
  }

  public MetricsSource metrics() {
    return metrics;
  }

  public long buffersInUse() {
    return transport.buffersInUse();
  }

  public long bufferMemory() {
    return transport.bufferMemory();
  }

  /** Takes a container's service data, which is Spark's if it is not Bobbin's own. */
  public void applicationStarted(String application, String user, ByteBuffer data) {
    if (spark == null || ServiceData.isBobbins(data)) {
      applicationStarted(application, ServiceData.decode(data));
    } else {
      spark.applicationStarted(application, user, startingAttemptOf(application), data);
    }
  }

  public void applicationStarted(String application, Secret secret) {
    if (registry.register(application, startingAttemptOf(application), secret)) {
      LOG.info("Registered {}", application);
    }
  }

  /**
   * YARN does not say which container brought the service data, but it has just announced that
   * container.
   */
  private int startingAttemptOf(String application) {
    Identity container = lastStarted;
    return container != null && container.application().equals(application)
        ? container.attempt()
        : 0;
  }

  public void applicationStopped(String application) {
    if (registry.unregister(application)) {
      server.disconnect(caller -> caller.application().equals(application));
      LOG.info("{} has ended; deleting its blocks", application);
    }
    if (spark != null && spark.applicationStopped(application)) {
      server.disconnect(caller -> caller.application().equals(application));
    }
  }

  public void containerStarted(Identity container) {
    lastStarted = container;
    registry.sawAttempt(container.application(), container.attempt());
    registry.storeOf(container).ifPresent(store -> store.fenced.remove(container.container()));
  }

  public void containerStopped(Identity container) {
    registry
        .storeOf(container)
        .ifPresent(
            store -> {
              store.fenced.add(container.container());
              server.disconnect(container::equals);
              storage.inBackground(() -> store.removeTemporaries(container.container()));
            });
  }

  @Override
  public void close() {
    server.close();
    closeBelowServer();
  }

  private void closeBelowServer() {
    if (spark != null) {
      spark.close();
    }
    metrics.close();
    Threads.drain(prober);
    merger.close();
    transport.close();
    storage.close();
    Threads.drain(recorder);
    Threads.drain(janitor);
    locks.close();
  }

  /** A site's range is for containers, also where the service picks a free port. */
  private static Configuration withoutContainerPorts(Configuration conf) {
    Configuration copy = new Configuration(conf);
    copy.unset(Settings.PORTS.key());
    return copy;
  }
}
