package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.PollInterval;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException;
import org.apache.hadoop.yarn.exceptions.InvalidContainerException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps as many executor containers as are wanted, on nodes where they start. One thread does all
 * the talking to the ResourceManager, whose heartbeat that is too.
 */
final class Containers implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Containers.class);
  private static final int LAUNCH_THREADS = 8;

  /** For a container to fetch its files and report to the master. */
  private static final Duration START_TIMEOUT = Duration.ofMinutes(10);

  /** Hears of containers that were not released, on threads that must not be held up. */
  interface Listener {
    /** The address is that of its NodeManager's pages. */
    void starting(String container, Address logs);

    void ended(String container, ExecutorEnd end);

    void warn(String text);

    /** No more executors can be had. */
    void failed(String reason);

    void nodeChanged(NodeId node, NodeState state);

    /** The ResourceManager has ended this attempt, or cannot be reached. */
    void dismissed(String reason);
  }

  private final AMRMClient<ContainerRequest> resourceManager;
  private final NMClient nodeManagers = NMClient.createNMClient();
  private final ExecutorService launches = Threads.pool("launch", LAUNCH_THREADS);
  private final String serviceName;
  private final int maxContainers;
  private final int maxFailedStarts;
  private final Function<Resource, ContainerLaunchContext> context;
  private final Listener listener;
  private final Thread heartbeats = Threads.named("allocate").newThread(this::run);
  private final AtomicBoolean warnedOfFailedStart = new AtomicBoolean();

  // Guarded by this.
  private final ContainerRequests requests;
  private final AvoidedNodes avoided;
  private final PollInterval backoff = new PollInterval(System::nanoTime);
  private final Map<String, Container> held = new HashMap<>();
  private final Map<String, Long> startingSince = new HashMap<>();
  private int target;
  private int failedStarts;
  private boolean closed;

  /** {@code context} says how to start an executor in a container of the size that was granted. */
  Containers(
      Configuration conf,
      AMRMClient<ContainerRequest> resourceManager,
      Resource size,
      int partitionNodes,
      Function<Resource, ContainerLaunchContext> context,
      Listener listener) {
    this.resourceManager = resourceManager;
    this.context = context;
    avoided = new AvoidedNodes(System::nanoTime, partitionNodes);
    this.listener = listener;
    serviceName = Settings.SERVICE_NAME.get(conf);
    maxContainers = Settings.EXECUTORS.get(conf);
    maxFailedStarts = maxContainers + Settings.TASK_TRIES.get(conf);
    // By default that is two heartbeats of every node.
    requests =
        new ContainerRequests(
            resourceManager, size, Settings.LOCALITY_WAIT.get(conf).multipliedBy(2));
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
      changed();
    }
  }

  /**
   * Has one more container on its way, which may be one beyond the limit. Returns false if that one
   * has started already.
   */
  synchronized boolean addSpare() {
    keepAtLeast(Math.min(maxContainers, held.size()) + 1);
    return held.size() - startingSince.size() <= maxContainers;
  }

  synchronized boolean hasSeveralNodes() {
    return avoided.nodesWithService() > 1;
  }

  synchronized void exclude(NodeId node, Duration time) {
    avoided.exclude(node, time);
    changed();
  }

  /** Says how many tasks have their data on each host. */
  synchronized void prefer(Map<String, Integer> tasksByHost) {
    requests.prefer(tasksByHost);
  }

  synchronized int avoidedNodes() {
    return avoided.all().size();
  }

  /**
   * Notes that a container has reported to the master, and returns its node if it is one of these.
   */
  synchronized Optional<NodeId> started(String container) {
    startingSince.remove(container);
    failedStarts = 0;
    Optional<NodeId> node = Optional.ofNullable(held.get(container)).map(Container::getNodeId);
    node.ifPresent(avoided::started);
    return node;
  }

  /** Gives a container back, and with {@code replace} asks for another, within the limit. */
  synchronized void release(String container, boolean replace) {
    startingSince.remove(container);
    Container released = held.remove(container);
    if (released != null) {
      resourceManager.releaseAssignedContainer(released.getId());
      target -= replace && target <= maxContainers ? 0 : 1;
      changed();
    }
  }

  private synchronized void changed() {
    backoff.reset();
    notifyAll();
  }

  private void run() {
    try {
      while (awaitNextBeat()) {
        AllocateResponse response = resourceManager.allocate(0);
        synchronized (this) {
          avoided.sawClusterSize(response.getNumClusterNodes());
          response.getAllocatedContainers().forEach(this::allocated);
        }
        response
            .getUpdatedNodes()
            .forEach(node -> listener.nodeChanged(node.getNodeId(), node.getNodeState()));
        String late = "It had not started after " + START_TIMEOUT.toMinutes() + " minutes";
        overdue().forEach(id -> ended(id, ExecutorEnd.notStarted(id, late)));
        for (ContainerStatus status : response.getCompletedContainersStatuses()) {
          String id = status.getContainerId().toString();
          ended(id, ExecutorEnd.of(id, status.getExitStatus(), status.getDiagnostics()));
        }
      }
    } catch (IOException | YarnException | InterruptedException | RuntimeException | Error e) {
      if (!isClosed()) {
        LOG.error("Heartbeats have ended", e);
        listener.dismissed(
            "The ResourceManager does not serve this attempt any more: " + e.getMessage());
      }
    }
  }

  private synchronized boolean isClosed() {
    return closed;
  }

  private synchronized List<String> overdue() {
    return startingSince.entrySet().stream()
        .filter(start -> System.nanoTime() - start.getValue() > START_TIMEOUT.toNanos())
        .map(Map.Entry::getKey)
        .toList();
  }

  private synchronized boolean awaitNextBeat() throws InterruptedException {
    if (!closed) {
      MILLISECONDS.timedWait(
          this, (held.size() < target ? backoff.pause() : PollInterval.LONGEST).toMillis());
    }
    avoided.sawWaiting(held.isEmpty() && target > 0);
    requests.avoid(avoided.schedulerNames());
    requests.keepOpen(
        target - held.size(),
        held.values().stream().map(container -> container.getNodeId().getHost()).toList(),
        System.nanoTime());
    return !closed;
  }

  private synchronized void allocated(Container container) {
    NodeId node = container.getNodeId();
    if (!requests.met(container) || closed || avoided.all().contains(node)) {
      resourceManager.releaseAssignedContainer(container.getId());
      return;
    }
    held.put(container.getId().toString(), container);
    startingSince.put(container.getId().toString(), System.nanoTime());
    backoff.reset();
    launches.execute(() -> launch(container));
  }

  private void launch(Container container) {
    String id = container.getId().toString();
    try {
      listener.starting(id, Address.parse(container.getNodeHttpAddress()));
      nodeManagers.startContainer(container, context.apply(container.getResource()));
      LOG.info("Started {} on {}", id, container.getNodeId());
    } catch (InvalidAuxServiceException e) {
      lacksService(container);
    } catch (InvalidContainerException e) {
      LOG.info("Replacing {}, which an earlier ResourceManager granted", id);
      release(id, true);
    } catch (IOException | YarnException | RuntimeException | Error e) {
      ended(id, ExecutorEnd.notStarted(id, String.valueOf(e.getMessage())));
    }
  }

  private void lacksService(Container container) {
    boolean first;
    boolean all;
    synchronized (this) {
      first = avoided.lacksService(container.getNodeId());
      all = avoided.allLackService();
      release(container.getId().toString(), true);
    }
    String trouble =
        ContainerEnvironment.serviceMissing(container.getNodeId().toString(), serviceName);
    if (all) {
      listener.failed("No node can run an executor. " + trouble);
    } else if (first) {
      listener.warn(
          "Avoiding nodes that lack the service, such as "
              + container.getNodeId()
              + ". 'bobbin doctor' lists them.");
    }
    LOG.info(
        "Avoiding {}, which has no aux service named '{}'", container.getNodeId(), serviceName);
  }

  private void ended(String id, ExecutorEnd end) {
    Container container;
    boolean failedToStart;
    synchronized (this) {
      failedToStart = startingSince.containsKey(id) && !end.blameless();
      container = held.get(id);
      release(id, true);
      if (container == null) {
        return;
      } else if (failedToStart) {
        failedStarts += avoided.failedToStart(container.getNodeId()) ? 1 : 0;
      }
    }
    listener.ended(id, end);
    if (failedToStart) {
      afterFailedStart(container.getNodeId(), end);
    }
  }

  private void afterFailedStart(NodeId node, ExecutorEnd end) {
    int failures;
    synchronized (this) {
      // While an executor runs, the job gets on, and the fault is not its own.
      boolean noneRuns = held.size() == startingSince.size();
      if (noneRuns) {
        avoided.resumeIfNoneIsLeft();
      } else {
        failedStarts = 0;
      }
      failures = failedStarts;
    }
    LOG.info("Avoiding {} for a while. {}", node, end.text());
    if (failures >= maxFailedStarts) {
      listener.failed(failures + " executors in a row failed to start. " + end.text());
    } else if (!warnedOfFailedStart.getAndSet(true)) {
      listener.warn(
          "Avoiding nodes on which executors do not start, such as "
              + node
              + ". "
              + end.summary()
              + "; the storage page and the driver's log say why.");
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
      heartbeats.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    nodeManagers.stop();
  }
}
