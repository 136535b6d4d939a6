package dev.bobbin.job.internal.yarn;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.Cluster;
import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.Progress;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.PollInterval;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Retire;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The executors of a job, as the stage runner sees them. It asks for them all at the first stage,
 * when it is known where the input lies. It gives idle ones back, and asks for more while tasks
 * wait.
 *
 * <p>This object's lock comes after the master's and before that of {@link Containers}.
 */
final class ExecutorPool implements Cluster, Containers.Listener, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ExecutorPool.class);

  /** How long YARN gets to say why an executor vanished, before its container is released. */
  private static final Duration DIAGNOSIS_WAIT = Duration.ofSeconds(5);

  /**
   * How long the first executor waits for the others, so that it does not end up with all the
   * cached data.
   */
  private static final Duration GATHERING_WAIT = Duration.ofSeconds(3);

  /** How long a node on which tasks fail gets no executor. */
  private static final Duration EXCLUSION = Duration.ofMinutes(30);

  /** How long a node gets no executor, so that a spare one starts on another. */
  private static final Duration SPARE_SEARCH = Duration.ofSeconds(30);

  private static final class Worker {
    final Member member;
    final CompletableFuture<ExecutorEnd> end = new CompletableFuture<>();

    /** The launches that have neither ended nor been cancelled. */
    final Set<Long> running = new HashSet<>();

    long idleSince = System.nanoTime();
    boolean available = true;

    /** Why it is to go, while it finishes its tasks. */
    @Nullable ExecutorEnd draining;

    Worker(Member member) {
      this.member = member;
    }

    /** Returns false if it was leaving already. */
    boolean drain(ExecutorEnd reason) {
      if (!available) {
        return false;
      }
      available = false;
      draining = reason;
      return true;
    }
  }

  private final MasterServer master;
  private final Progress progress;
  private final Consumer<String> dismissal;
  private final int maxExecutors;
  private final int cores;
  private final Duration networkTimeout;
  private final TaskCalls calls;
  private final Containers containers;
  private final ExecutorService timer;

  // Guarded by this.
  private final Map<String, Worker> workers = new LinkedHashMap<>();
  private final Queue<Ended> ended = new ArrayDeque<>();
  private final Map<NodeId, Address> nodes = new HashMap<>();
  private final Set<NodeId> decommissioning = new HashSet<>();
  private final WaitNotices waits = new WaitNotices(System::nanoTime);
  private @Nullable String failure;
  private boolean gathered;

  ExecutorPool(
      Configuration conf,
      MasterServer master,
      Progress progress,
      Consumer<String> dismissal,
      Function<Containers.Listener, Containers> yarn) {
    this.dismissal = dismissal;
    this.master = master;
    this.progress = progress;
    maxExecutors = Settings.EXECUTORS.get(conf);
    cores = Settings.EXECUTOR_CORES.get(conf);
    networkTimeout = Settings.NETWORK_TIMEOUT.get(conf);
    Duration idleTimeout = Settings.EXECUTOR_IDLE.get(conf);
    calls = new TaskCalls(master);
    containers = yarn.apply(this);
    timer =
        Threads.repeat(
            "idle", Duration.ofMillis(250), () -> takeIdle(idleTimeout).forEach(this::retire));
    master.watch(this::memberChanged);
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public synchronized List<Member> executors() {
    return workers.values().stream()
        .filter(worker -> worker.available)
        .map(worker -> worker.member)
        .toList();
  }

  @Override
  public void prefer(Map<String, Integer> tasksByHost) {
    containers.prefer(tasksByHost);
  }

  @Override
  public synchronized void want(int tasks) {
    int needed = Math.min(maxExecutors, (tasks + cores - 1) / cores);
    containers.keepAtLeast(gathered ? needed : maxExecutors);
    if (!gathered) {
      do {
        showWait(needed);
      } while (!waitFor(() -> !workers.isEmpty(), PollInterval.LONGEST));
      waitFor(() -> workers.size() >= maxExecutors, GATHERING_WAIT);
      gathered = true;
    }
    showWait(needed);
  }

  private synchronized void showWait(int needed) {
    if (workers.size() >= needed) {
      waits.ended();
      return;
    }
    waits
        .stillWaiting()
        .ifPresent(
            time -> {
              int avoided = containers.avoidedNodes();
              progress.notice(
                  "Waiting for YARN to start executors, for %d s now: %d of %d run. Is there room in the queue?%s"
                      .formatted(
                          time.toSeconds(),
                          workers.size(),
                          needed,
                          avoided == 0 ? "" : " Nodes that the job avoids: " + avoided + "."));
            });
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Each outcome ends the launch.
  public boolean launch(Launch launch) {
    Worker worker;
    synchronized (this) {
      worker = workers.get(launch.executor().container());
      if (worker == null || !worker.available) {
        return false;
      }
      worker.running.add(launch.task().getLaunch());
    }
    calls
        .run(launch, worker.end, () -> !isRunning(worker, launch))
        .thenAccept(outcome -> finish(worker, outcome));
    return true;
  }

  private synchronized boolean isRunning(Worker worker, Launch launch) {
    return worker.running.contains(launch.task().getLaunch());
  }

  private synchronized void finish(Worker worker, Ended outcome) {
    worker.running.remove(outcome.launch().task().getLaunch());
    worker.idleSince = System.nanoTime();
    ended.add(outcome);
    notifyAll();
  }

  @Override
  public void cancel(Launch launch) {
    synchronized (this) {
      Worker worker = workers.get(launch.executor().container());
      if (worker == null || !worker.running.remove(launch.task().getLaunch())) {
        return;
      }
      worker.idleSince = System.nanoTime();
    }
    calls.cancel(launch);
  }

  @Override
  public void awaitCancelled() {
    calls.awaitCancelled();
  }

  @Override
  public boolean hasSeveralNodes() {
    return containers.hasSeveralNodes();
  }

  @Override
  public synchronized boolean addSpare(Address node) {
    if (hasSeveralNodes()) {
      idsOf(node).forEach(id -> containers.exclude(id, SPARE_SEARCH));
    }
    return containers.addSpare();
  }

  @Override
  public synchronized void replace(Member executor, String reason) {
    Worker worker = workers.get(executor.container());
    // A running task may hang and keep this executor, so the replacement is asked for now.
    if (worker != null
        && worker.drain(ExecutorEnd.replaced(executor.container(), reason))
        && !worker.running.isEmpty()) {
      containers.addSpare();
    }
  }

  @Override
  public synchronized void exclude(Address node, String reason) {
    List<NodeId> ids = idsOf(node);
    ids.forEach(id -> containers.exclude(id, EXCLUSION));
    progress.notice(
        "Avoiding the node %s for %d minutes, because %s"
            .formatted(ids.isEmpty() ? node.host() : ids.get(0), EXCLUSION.toMinutes(), reason));
    executors().stream()
        .filter(executor -> executor.node().equals(node))
        .forEach(executor -> replace(executor, "its node is avoided"));
  }

  private synchronized List<NodeId> idsOf(Address node) {
    return nodes.keySet().stream().filter(id -> node.equals(nodes.get(id))).toList();
  }

  @Override
  public synchronized Optional<Ended> await(Duration time) {
    int known = workers.size();
    waitFor(() -> !ended.isEmpty() || workers.size() != known, time);
    return Optional.ofNullable(ended.poll());
  }

  private boolean waitFor(BooleanSupplier condition, Duration time) {
    long deadline = System.nanoTime() + time.toNanos();
    try {
      while (failure == null && !condition.getAsBoolean() && deadline - System.nanoTime() > 0) {
        NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    if (failure != null) {
      throw new StageFailedException(failure);
    }
    return condition.getAsBoolean();
  }

  @Override
  public void remove(BlockGroup group) {
    master.remove(group);
  }

  @Override
  public void discard(StoredOutput output) {
    master.storage().shuffles().nodes().discard(output.node(), List.of(output.block()));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The end is never exceptional.
  private synchronized void memberChanged(Member member, boolean joined) {
    Worker worker = workers.get(member.container());
    if (joined && member.slots() > 0) {
      Worker fresh = new Worker(member);
      workers.put(member.container(), fresh);
      fresh.end.thenAccept(end -> bury(fresh, end));
      containers
          .started(member.container())
          .ifPresent(
              node -> {
                nodes.put(node, member.node());
                setDraining(node, decommissioning.contains(node));
              });
    } else if (worker != null) {
      worker.available = false;
      worker.draining = null;
      if (master.state().isLost(member.node())) {
        worker.end.complete(ExecutorEnd.nodeLost(member.container(), ""));
      }
      worker.end.completeOnTimeout(
          ExecutorEnd.silence(member.container()), DIAGNOSIS_WAIT.toMillis(), MILLISECONDS);
    }
    notifyAll();
  }

  private synchronized void bury(Worker worker, ExecutorEnd end) {
    workers.remove(worker.member.container());
    containers.release(worker.member.container(), !end.equals(ExecutorEnd.RETIRED));
    if (!end.equals(ExecutorEnd.RETIRED)) {
      progress.notice(end.summary());
    }
    notifyAll();
  }

  @Override
  public void starting(String container, Address logs) {
    master.journal().logsAt(container, logs);
  }

  @Override
  public void ended(String container, ExecutorEnd end) {
    master.journal().failed(container, end.summary(), end.details());
    master.lose(container);
    synchronized (this) {
      Worker worker = workers.get(container);
      if (worker != null) {
        worker.end.complete(end);
      }
    }
  }

  @Override
  public void warn(String text) {
    progress.notice(text);
  }

  @Override
  public synchronized void failed(String reason) {
    failure = requireNonNullElse(failure, reason);
    notifyAll();
  }

  @Override
  public void dismissed(String reason) {
    dismissal.accept(reason);
  }

  @Override
  public void nodeChanged(NodeId node, NodeState state) {
    Address address = setDraining(node, state == NodeState.DECOMMISSIONING);
    // A node that is unhealthy runs no containers, but may well serve its blocks.
    if (address != null && state.isInactiveState()) {
      master.loseNode(address, "YARN reports it as " + state);
    }
  }

  /**
   * Returns the node's service, if it has had an executor. An executor that has begun to drain does
   * not come back.
   */
  private synchronized @Nullable Address setDraining(NodeId node, boolean draining) {
    if (draining) {
      decommissioning.add(node);
    } else {
      decommissioning.remove(node);
    }
    Address address = nodes.get(node);
    if (address != null) {
      master.state().setDraining(address, draining);
      for (Worker worker : workers.values()) {
        if (draining && worker.member.node().equals(address)) {
          worker.drain(ExecutorEnd.drained(worker.member.container()));
        }
      }
    }
    return address;
  }

  private synchronized Map<Worker, ExecutorEnd> takeIdle(Duration timeout) {
    Map<Worker, ExecutorEnd> idle = new LinkedHashMap<>();
    for (Worker worker : workers.values()) {
      if (worker.running.isEmpty()
          && (worker.draining != null
              || (worker.available && System.nanoTime() - worker.idleSince >= timeout.toNanos()))) {
        idle.put(worker, requireNonNullElse(worker.draining, ExecutorEnd.RETIRED));
        worker.available = false;
        worker.draining = null;
      }
    }
    return idle;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // What could not be saved is computed again.
  private void retire(Worker worker, ExecutorEnd end) {
    LOG.info("Releasing {}, which is idle", worker.member.container());
    master
        .client()
        .send(worker.member.address(), Request.newBuilder().setRetire(Retire.getDefaultInstance()))
        .orTimeout(networkTimeout.toMillis(), MILLISECONDS)
        .whenComplete(
            (response, problem) -> {
              master.lose(worker.member.container());
              worker.end.complete(end);
            });
  }

  @Override
  public void close() {
    timer.shutdownNow();
    containers.close();
  }
}
