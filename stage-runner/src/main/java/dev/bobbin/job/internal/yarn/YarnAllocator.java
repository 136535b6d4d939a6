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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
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
 * Keeps the wanted number of executor containers running, and avoids nodes where they do not start.
 * One thread makes all calls to the ResourceManager, which double as heartbeats.
 */
final class YarnAllocator implements ExecutorLifecycle.Allocator, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(YarnAllocator.class);
  private static final int LAUNCH_THREADS = 8;

  /** How long a container has to fetch its files and register with the master. */
  private static final Duration START_TIMEOUT = Duration.ofMinutes(10);

  /** Receives events about nodes and about containers that are still held. It must not block. */
  interface Listener {
    /** Reports a container's launch, with the address of its NodeManager's web pages. */
    void starting(ExecutorId executor, Address logs);

    void ended(ExecutorId executor, ExecutorEnd end);

    void notice(String text);

    /** Reports that no more executors can be started. */
    void failed(String reason);

    void nodeChanged(NodeReport report);
  }

  private final AMRMClient<ContainerRequest> resourceManager;
  private final NMClient nodeManagers = NMClient.createNMClient();
  private final ExecutorService heartbeats = Threads.pool("allocate", 1);
  private final ExecutorService launches = Threads.pool("launch", LAUNCH_THREADS);
  private final String serviceName;
  private final int maxContainers;
  private final int maxFailedStarts;
  private final Function<Resource, ContainerLaunchContext> context;
  private final Listener listener;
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

  private volatile boolean closed;

  /** {@code context} says how to start an executor in a container of the size that was granted. */
  YarnAllocator(
      Configuration conf,
      AMRMClient<ContainerRequest> resourceManager,
      Resource size,
      int partitionNodes,
      Function<Resource, ContainerLaunchContext> context,
      Listener listener,
      LongSupplier nanoClock) {
    this.resourceManager = resourceManager;
    this.context = context;
    this.listener = listener;
    this.nanoClock = nanoClock;
    avoided = new AvoidedNodes(nanoClock, partitionNodes);
    pollInterval = new PollInterval(nanoClock);
    serviceName = Settings.SERVICE_NAME.get(conf);
    maxContainers = Settings.EXECUTORS.get(conf);
    maxFailedStarts = maxContainers + Settings.TASK_TRIES.get(conf);
    // By default, requests insist on their hosts for two heartbeats of every node.
    Duration strictTime = Settings.LOCALITY_WAIT.get(conf).multipliedBy(2);
    requests = new ContainerRequests(resourceManager, size, strictTime);
    nodeManagers.init(conf);
    nodeManagers.start();
    // The ResourceManager stops all containers when the application ends.
    nodeManagers.cleanupRunningContainersOnStop(false);
  }

  /** Starts the heartbeats. If they end before {@link #close}, the callback gets the reason. */
  void start(Consumer<String> onHeartbeatFailure) {
    heartbeats.execute(() -> run(onHeartbeatFailure));
  }

  private static ExecutorId idOf(ContainerId container) {
    return new ExecutorId(container.toString());
  }

  /** Raises the number of containers to keep. One that ends is replaced. */
  synchronized void keepAtLeast(int containers) {
    if (containers > target) {
      target = containers;
      wakeHeartbeat();
    }
  }

  /**
   * Requests one more container, even one beyond the limit. Returns false if more executors than
   * the limit run already.
   */
  @Override
  public synchronized boolean addSpare() {
    keepAtLeast(Math.min(maxContainers, held.size()) + 1);
    return held.size() - startingSince.size() <= maxContainers;
  }

  /** As {@link #addSpare}, unless a container is on its way already. */
  synchronized void addSpareUnlessStarting() {
    if (startingSince.isEmpty() && held.size() >= target) {
      addSpare();
    }
  }

  synchronized boolean hasSeveralNodes() {
    return avoided.nodesWithService() > 1;
  }

  synchronized void exclude(NodeId node, Duration time) {
    avoided.exclude(node, time);
    wakeHeartbeat();
  }

  synchronized void prefer(Map<String, Integer> tasksByHost) {
    requests.prefer(tasksByHost);
  }

  synchronized int avoidedNodes() {
    return avoided.all().size();
  }

  /** Records an executor's registration. */
  synchronized void started(ExecutorId executor) {
    startingSince.remove(executor);
    failedStarts = 0;
    Container container = held.get(executor);
    if (container != null) {
      avoided.started(container.getNodeId());
    }
  }

  @Override
  public synchronized void release(ExecutorId executor, boolean replace) {
    startingSince.remove(executor);
    Container released = held.remove(executor);
    if (released != null) {
      resourceManager.releaseAssignedContainer(released.getId());
      target -= replace && target <= maxContainers ? 0 : 1;
      wakeHeartbeat();
    }
  }

  private synchronized void wakeHeartbeat() {
    pollInterval.reset();
    notifyAll();
  }

  private void run(Consumer<String> onHeartbeatFailure) {
    try {
      while (awaitNextHeartbeat()) {
        AllocateResponse response = resourceManager.allocate(0);
        synchronized (this) {
          avoided.updateClusterSize(response.getNumClusterNodes());
          response.getAllocatedContainers().forEach(this::allocated);
        }
        response.getUpdatedNodes().forEach(listener::nodeChanged);
        String late = "It had not started after " + START_TIMEOUT.toMinutes() + " minutes";
        overdue().forEach(id -> ended(id, ExecutorEnd.notStarted(id, late)));
        for (ContainerStatus status : response.getCompletedContainersStatuses()) {
          ExecutorId id = idOf(status.getContainerId());
          ended(id, ExitStatuses.explain(id, status.getExitStatus(), status.getDiagnostics()));
        }
      }
    } catch (IOException | YarnException | InterruptedException | RuntimeException | Error e) {
      if (!closed) {
        LOG.error("Heartbeats have ended", e);
        onHeartbeatFailure.accept(
            "The ResourceManager does not serve this attempt any more: " + e.getMessage());
      }
    }
  }

  private synchronized List<ExecutorId> overdue() {
    return startingSince.entrySet().stream()
        .filter(start -> nanoClock.getAsLong() - start.getValue() > START_TIMEOUT.toNanos())
        .map(Map.Entry::getKey)
        .toList();
  }

  private synchronized boolean awaitNextHeartbeat() throws InterruptedException {
    if (!closed) {
      MILLISECONDS.timedWait(
          this, (held.size() < target ? pollInterval.pause() : PollInterval.LONGEST).toMillis());
    }
    avoided.updateWaiting(held.isEmpty() && target > 0);
    requests.avoid(avoided.schedulerNames());
    requests.keepOpen(
        target - held.size(),
        held.values().stream().map(container -> container.getNodeId().getHost()).toList(),
        nanoClock.getAsLong());
    return !closed;
  }

  private synchronized void allocated(Container container) {
    NodeId node = container.getNodeId();
    if (!requests.closeBestMatch(container) || closed || avoided.all().contains(node)) {
      resourceManager.releaseAssignedContainer(container.getId());
      return;
    }
    held.put(idOf(container.getId()), container);
    startingSince.put(idOf(container.getId()), nanoClock.getAsLong());
    pollInterval.reset();
    launches.execute(() -> launch(container));
  }

  private void launch(Container container) {
    ExecutorId id = idOf(container.getId());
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
    NodeId node = container.getNodeId();
    boolean first;
    boolean all;
    synchronized (this) {
      first = avoided.lacksService(node);
      all = avoided.allLackService();
      release(idOf(container.getId()), true);
    }
    if (all) {
      String cause = ContainerEnvironment.serviceMissing(node.toString(), serviceName);
      listener.failed("No node can run an executor. " + cause);
    } else if (first) {
      listener.notice(
          "Avoiding nodes that lack the service, such as %s. 'bobbin doctor' lists them."
              .formatted(node));
    }
    LOG.info("Avoiding {}, which has no aux service named '{}'", node, serviceName);
  }

  private void ended(ExecutorId id, ExecutorEnd end) {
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
      // Count failures only while no executor runs. One that does shows that the job can start.
      if (held.size() == startingSince.size()) {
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
      listener.notice(
          "Avoiding nodes on which executors do not start, such as %s. %s; the storage page and the driver's log say why."
              .formatted(node, end.summary()));
    }
  }

  @Override
  public void close() {
    closed = true;
    wakeHeartbeat();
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
