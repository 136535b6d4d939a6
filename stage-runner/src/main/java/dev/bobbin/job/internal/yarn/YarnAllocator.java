package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.job.internal.schedule.ExecutorEnd;
import dev.bobbin.job.internal.schedule.ExecutorLifecycle;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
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
import java.util.function.LongSupplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeReport;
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
final class YarnAllocator implements ExecutorLifecycle.Allocator, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(YarnAllocator.class);
  private static final int LAUNCH_THREADS = 8;

  /** For a container to fetch its files and report to the master. */
  private static final Duration START_TIMEOUT = Duration.ofMinutes(10);

  /** Hears of containers that were not released, on threads that must not be held up. */
  interface Listener {
    /** The address is that of its NodeManager's pages. */
    void starting(ExecutorId executor, Address logs);

    void ended(ExecutorId executor, ExecutorEnd end);

    void warn(String text);

    /** No more executors can be had. */
    void failed(String reason);

    void nodeChanged(NodeReport report);

    /** The ResourceManager has ended this attempt, or cannot be reached. */
    void dismissed(String reason);
  }

  private final AMRMClient<ContainerRequest> resourceManager;
  private final NMClient nodeManagers = NMClient.createNMClient();
  private final ExecutorService heartbeats = Threads.pool("allocate", 1);
  private final ExecutorService launches = Threads.pool("launch", LAUNCH_THREADS);
  private final String serviceName;
  private final int maxContainers;
  private final int maxFailedStarts;
  private final Function<Resource, ContainerLaunchContext> context;
  private final LongSupplier nanoClock;
  private final AtomicBoolean warnedOfFailedStart = new AtomicBoolean();

  @GuardedBy("this")
  private final ContainerRequests requests;

  @GuardedBy("this")
  private final AvoidedNodes avoided;

  @GuardedBy("this")
  private final PollInterval pollInterval;

  @GuardedBy("this")
  private final Map<ExecutorId, Container> held = new HashMap<>();

  @GuardedBy("this")
  private final Map<ExecutorId, Long> startingSince = new HashMap<>();

  @GuardedBy("this")
  private int target;

  @GuardedBy("this")
  private int failedStarts;

  @GuardedBy("this")
  private boolean closed;

  /** {@code context} says how to start an executor in a container of the size that was granted. */
  YarnAllocator(
      Configuration conf,
      AMRMClient<ContainerRequest> resourceManager,
      Resource size,
      int partitionNodes,
      Function<Resource, ContainerLaunchContext> context,
      LongSupplier nanoClock) {
    this.resourceManager = resourceManager;
    this.context = context;
    avoided = new AvoidedNodes(nanoClock, partitionNodes);
    this.nanoClock = nanoClock;
    pollInterval = new PollInterval(nanoClock);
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
  }

  /** Starts the heartbeats. */
  void start(Listener listener) {
    heartbeats.execute(() -> run(listener));
  }

  private static ExecutorId idOf(ContainerId container) {
    return new ExecutorId(container.toString());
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
  @Override
  public synchronized boolean addSpare() {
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

  /** Notes that an executor has registered, and returns its container if that is still held. */
  synchronized Optional<Container> started(ExecutorId executor) {
    startingSince.remove(executor);
    failedStarts = 0;
    Container container = held.get(executor);
    if (container != null) {
      avoided.started(container.getNodeId());
    }
    return Optional.ofNullable(container);
  }

  /** Gives a container back, and with {@code replace} asks for another, within the limit. */
  @Override
  public synchronized void release(ExecutorId executor, boolean replace) {
    startingSince.remove(executor);
    Container released = held.remove(executor);
    if (released != null) {
      resourceManager.releaseAssignedContainer(released.getId());
      target -= replace && target <= maxContainers ? 0 : 1;
      changed();
    }
  }

  private synchronized void changed() {
    pollInterval.reset();
    notifyAll();
  }

  private void run(Listener listener) {
    try {
      while (awaitNextBeat()) {
        AllocateResponse response = resourceManager.allocate(0);
        synchronized (this) {
          avoided.sawClusterSize(response.getNumClusterNodes());
          response.getAllocatedContainers().forEach(granted -> allocated(granted, listener));
        }
        response.getUpdatedNodes().forEach(listener::nodeChanged);
        String late = "It had not started after " + START_TIMEOUT.toMinutes() + " minutes";
        overdue().forEach(id -> ended(listener, id, ExecutorEnd.notStarted(id, late)));
        for (ContainerStatus status : response.getCompletedContainersStatuses()) {
          ExecutorId id = idOf(status.getContainerId());
          ended(
              listener,
              id,
              ExitStatuses.explain(id, status.getExitStatus(), status.getDiagnostics()));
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

  private synchronized List<ExecutorId> overdue() {
    return startingSince.entrySet().stream()
        .filter(start -> nanoClock.getAsLong() - start.getValue() > START_TIMEOUT.toNanos())
        .map(Map.Entry::getKey)
        .toList();
  }

  private synchronized boolean awaitNextBeat() throws InterruptedException {
    if (!closed) {
      MILLISECONDS.timedWait(
          this, (held.size() < target ? pollInterval.pause() : PollInterval.LONGEST).toMillis());
    }
    avoided.sawWaiting(held.isEmpty() && target > 0);
    requests.avoid(avoided.schedulerNames());
    requests.keepOpen(
        target - held.size(),
        held.values().stream().map(container -> container.getNodeId().getHost()).toList(),
        nanoClock.getAsLong());
    return !closed;
  }

  private synchronized void allocated(Container container, Listener listener) {
    NodeId node = container.getNodeId();
    if (!requests.met(container) || closed || avoided.all().contains(node)) {
      resourceManager.releaseAssignedContainer(container.getId());
      return;
    }
    held.put(idOf(container.getId()), container);
    startingSince.put(idOf(container.getId()), nanoClock.getAsLong());
    pollInterval.reset();
    launches.execute(() -> launch(container, listener));
  }

  private void launch(Container container, Listener listener) {
    ExecutorId id = idOf(container.getId());
    try {
      listener.starting(id, Address.parse(container.getNodeHttpAddress()));
      nodeManagers.startContainer(container, context.apply(container.getResource()));
      LOG.info("Started {} on {}", id, container.getNodeId());
    } catch (InvalidAuxServiceException e) {
      lacksService(container, listener);
    } catch (InvalidContainerException e) {
      LOG.info("Replacing {}, which an earlier ResourceManager granted", id);
      release(id, true);
    } catch (IOException | YarnException | RuntimeException | Error e) {
      ended(listener, id, ExecutorEnd.notStarted(id, String.valueOf(e.getMessage())));
    }
  }

  private void lacksService(Container container, Listener listener) {
    boolean first;
    boolean all;
    synchronized (this) {
      first = avoided.lacksService(container.getNodeId());
      all = avoided.allLackService();
      release(idOf(container.getId()), true);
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

  private void ended(Listener listener, ExecutorId id, ExecutorEnd end) {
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
      afterFailedStart(listener, container.getNodeId(), end);
    }
  }

  private void afterFailedStart(Listener listener, NodeId node, ExecutorEnd end) {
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
    heartbeats.shutdown();
    try {
      // A heartbeat after the application has unregistered would register it again.
      heartbeats.awaitTermination(Long.MAX_VALUE, MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    nodeManagers.stop();
  }
}
