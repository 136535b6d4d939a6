package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.executor.internal.cluster.Placement;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps as many executor containers as are wanted. One thread does all the talking to the
 * ResourceManager.
 */
final class Containers implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Containers.class);
  private static final Duration EAGER_PAUSE = Duration.ofMillis(50);
  private static final Duration IDLE_PAUSE = Duration.ofSeconds(1);
  private static final int LAUNCH_THREADS = 8;

  /** For a container to fetch its files and report to the master. */
  private static final Duration START_TIMEOUT = Duration.ofMinutes(10);

  /** Hears of containers that were not released, on threads that must not be held up. */
  interface Listener {
    /** The address is that of its NodeManager's pages. */
    void starting(String container, Address logs);

    void ended(String container, int exitStatus, String diagnostics);

    /** No more executors can be had. */
    void failed(String reason);

    void nodeChanged(NodeId node, NodeState state);

    /** The ResourceManager has ended this attempt, or cannot be reached. */
    void dismissed(String reason);
  }

  private final AMRMClient<ContainerRequest> resourceManager;
  private final NMClient nodeManagers = NMClient.createNMClient();
  private final ExecutorService launches = Threads.pool("launch", LAUNCH_THREADS);
  private final ContainerRequest request;
  private final String serviceName;
  private final Supplier<ContainerLaunchContext> context;
  private final Listener listener;
  private final Thread heartbeats = Threads.named("allocate").newThread(this::run);

  // Guarded by this.
  private final Map<String, Container> held = new HashMap<>();
  private final Map<String, Long> startingSince = new HashMap<>();
  private int target;
  private int requested;
  private boolean closed;

  Containers(
      Configuration conf,
      AMRMClient<ContainerRequest> resourceManager,
      Resource size,
      Supplier<ContainerLaunchContext> context,
      Listener listener) {
    this.resourceManager = resourceManager;
    this.context = context;
    this.listener = listener;
    serviceName = Settings.SERVICE_NAME.get(conf);
    request = new ContainerRequest(size, null, null, Priority.newInstance(1));
    nodeManagers.init(conf);
    nodeManagers.start();
    // The ResourceManager ends them all when the application does.
    nodeManagers.cleanupRunningContainersOnStop(false);
    heartbeats.start();
  }

  /** Raises the number of containers to keep. One that ends is replaced. */
  synchronized void keepAtLeast(int containers) {
    if (containers > target) {
      target = containers;
      notifyAll();
    }
  }

  /**
   * Notes that a container has reported to the master, and returns its node if it is one of these.
   */
  synchronized Optional<NodeId> started(String container) {
    startingSince.remove(container);
    return Optional.ofNullable(held.get(container)).map(Container::getNodeId);
  }

  /** Gives a container back, and with {@code replace} asks for another. */
  synchronized void release(String container, boolean replace) {
    Container released = held.remove(container);
    if (released != null) {
      resourceManager.releaseAssignedContainer(released.getId());
      target -= replace ? 0 : 1;
      notifyAll();
    }
  }

  private void run() {
    try {
      while (awaitNextBeat()) {
        AllocateResponse response = resourceManager.allocate(0);
        response
            .getUpdatedNodes()
            .forEach(node -> listener.nodeChanged(node.getNodeId(), node.getNodeState()));
        response.getAllocatedContainers().forEach(this::allocated);
        overdue()
            .forEach(
                id ->
                    abandon(
                        id, "It had not started after " + START_TIMEOUT.toMinutes() + " minutes"));
        response
            .getCompletedContainersStatuses()
            .forEach(
                status ->
                    completed(
                        status.getContainerId().toString(),
                        status.getExitStatus(),
                        status.getDiagnostics()));
      }
    } catch (IOException | YarnException | InterruptedException | RuntimeException e) {
      if (!isClosed()) {
        listener.dismissed(
            "The ResourceManager does not serve this attempt any more: " + e.getMessage());
      }
    }
  }

  private synchronized boolean isClosed() {
    return closed;
  }

  private synchronized List<String> overdue() {
    startingSince.keySet().retainAll(held.keySet());
    return startingSince.entrySet().stream()
        .filter(start -> System.nanoTime() - start.getValue() > START_TIMEOUT.toNanos())
        .map(Map.Entry::getKey)
        .toList();
  }

  private void abandon(String container, String reason) {
    release(container, true);
    listener.ended(container, ContainerExitStatus.INVALID, reason);
  }

  private synchronized boolean awaitNextBeat() throws InterruptedException {
    if (!closed) {
      MILLISECONDS.timedWait(this, (held.size() < target ? EAGER_PAUSE : IDLE_PAUSE).toMillis());
    }
    for (; held.size() + requested < target; requested++) {
      resourceManager.addContainerRequest(request);
    }
    return !closed;
  }

  private synchronized void allocated(Container container) {
    if (requested == 0 || closed) {
      resourceManager.releaseAssignedContainer(container.getId());
      return;
    }
    requested--;
    resourceManager.removeContainerRequest(request);
    held.put(container.getId().toString(), container);
    startingSince.put(container.getId().toString(), System.nanoTime());
    launches.execute(() -> launch(container));
  }

  private void launch(Container container) {
    String id = container.getId().toString();
    try {
      listener.starting(id, Address.parse(container.getNodeHttpAddress()));
      nodeManagers.startContainer(container, context.get());
      LOG.info("Started {} on {}", id, container.getNodeId());
    } catch (InvalidAuxServiceException e) {
      listener.failed(Placement.serviceMissing(container.getNodeId().toString(), serviceName));
    } catch (IOException | YarnException | RuntimeException e) {
      abandon(id, "It could not be started on " + container.getNodeId() + ": " + e.getMessage());
    }
  }

  private void completed(String container, int exitStatus, String diagnostics) {
    boolean known;
    synchronized (this) {
      known = held.remove(container) != null;
    }
    if (known) {
      listener.ended(container, exitStatus, diagnostics);
    }
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      notifyAll();
    }
    launches.shutdownNow();
    try {
      // A heartbeat after the application has unregistered would register it again.
      heartbeats.join(IDLE_PAUSE.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    nodeManagers.stop();
  }
}
