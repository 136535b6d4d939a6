package dev.bobbin.job.internal.yarn;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.schedule.Cluster;
import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.ExecutorEnd;
import dev.bobbin.job.internal.schedule.ExecutorLifecycle;
import dev.bobbin.job.internal.schedule.Progress;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.NodeManagers;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Durations;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.PollInterval;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Cluster} of a real job. It locks and ticks an {@link ExecutorLifecycle}, passes it the
 * events of the master, of YARN and of tasks' calls, and carries out its decisions. It also records
 * the job's progress for the storage page. All executors are requested by the first stage, when the
 * input's locations are known.
 *
 * <p>Lock order: the master's, then this object's, then the allocator's.
 */
final class YarnCluster implements Cluster, Progress, YarnAllocator.Listener, AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(250);

  /** How long the first executor waits for the others, so that it does not get all cached data. */
  private static final Duration STARTUP_WAIT = Duration.ofSeconds(3);

  /** How long a node on which tasks fail gets no executor. */
  private static final Duration EXCLUSION = Duration.ofMinutes(30);

  /** How long a node gets no executor after a spare is requested, so that it starts elsewhere. */
  private static final Duration SPARE_SEARCH = Duration.ofSeconds(30);

  private final MasterServer master;
  private final NodeManagers nodeManagers;
  private final Progress progress;
  private final LongSupplier nanoClock;
  private final int maxExecutors;
  private final int cores;
  private final TaskDispatcher dispatcher;
  private final YarnAllocator allocator;
  private @Nullable ExecutorService timer;

  @GuardedBy("this")
  private final ExecutorLifecycle lifecycle;

  @GuardedBy("this")
  private final WaitNotices waits;

  @GuardedBy("this")
  private @Nullable String failure;

  @GuardedBy("this")
  private boolean firstStage = true;

  YarnCluster(
      Configuration conf,
      MasterServer master,
      Progress progress,
      Function<YarnAllocator.Listener, YarnAllocator> allocators,
      LongSupplier nanoClock) {
    this.master = master;
    nodeManagers = master.nodeManagers();
    this.progress = progress;
    this.nanoClock = nanoClock;
    allocator = allocators.apply(this);
    maxExecutors = Settings.EXECUTORS.get(conf);
    cores = Settings.EXECUTOR_CORES.get(conf);
    dispatcher =
        new TaskDispatcher(master.client(), master::lose, Settings.NETWORK_TIMEOUT.get(conf));
    lifecycle =
        new ExecutorLifecycle(allocator, progress, Settings.EXECUTOR_IDLE.get(conf), nanoClock);
    waits = new WaitNotices(nanoClock);
  }

  /** Starts to receive events from the master and from YARN; see {@link YarnAllocator#start}. */
  void start(Consumer<String> onHeartbeatFailure) {
    timer = Threads.repeat("executors", TICK, this::tick);
    master.addListener(this::memberChanged);
    allocator.start(onHeartbeatFailure);
  }

  /** Requests all executors now, on any nodes, so that they start while the driver does. */
  void requestExecutors() {
    allocator.keepAtLeast(maxExecutors);
  }

  @Override
  public long nanoTime() {
    return nanoClock.getAsLong();
  }

  @Override
  public synchronized List<Member> executors() {
    return lifecycle.active();
  }

  @Override
  public void prefer(Map<String, Integer> tasksByHost) {
    allocator.prefer(tasksByHost);
  }

  @Override
  public synchronized void want(int tasks) {
    int needed = Math.min(maxExecutors, (tasks + cores - 1) / cores);
    allocator.keepAtLeast(firstStage ? maxExecutors : needed);
    if (firstStage) {
      do {
        showWait(needed);
      } while (!waitFor(executors -> executors.size() > 0, PollInterval.LONGEST));
      waitFor(executors -> executors.size() >= maxExecutors, STARTUP_WAIT);
      firstStage = false;
    }
    showWait(needed);
  }

  @GuardedBy("this")
  private void showWait(int needed) {
    int running = lifecycle.size();
    if (running >= needed) {
      waits.ended();
      return;
    }
    Optional<Duration> waited = waits.stillWaiting();
    if (waited.isPresent()) {
      int avoided = allocator.avoidedNodes();
      String hint = avoided == 0 ? "" : " Nodes that the job avoids: " + avoided + ".";
      progress.notice(
          "Waiting for YARN to start executors, for %s now: %d of %d run. Is there room in the queue?%s"
              .formatted(Durations.format(waited.get()), running, needed, hint));
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The call's result is never exceptional.
  public boolean launch(Launch launch) {
    synchronized (this) {
      if (!lifecycle.launch(launch)) {
        return false;
      }
    }
    dispatcher.run(launch).thenAccept(outcome -> callEnded(launch, outcome));
    return true;
  }

  private synchronized void callEnded(Launch launch, Optional<TaskOutcome> outcome) {
    if (outcome.isEmpty()) {
      lifecycle.callFailed(launch);
    } else if (lifecycle.answered(launch, outcome.get()) && outcome.get().hasFailure()) {
      String trace = outcome.get().getFailure().getStackTrace();
      master.history().taskFailed(launch.executor().id(), launch.task().getPartition(), trace);
    }
    notifyAll();
  }

  @Override
  public void cancel(Launch launch) {
    synchronized (this) {
      if (!lifecycle.cancel(launch)) {
        return;
      }
    }
    dispatcher.cancel(launch);
  }

  @Override
  public void awaitCancelled() {
    dispatcher.awaitCancelled();
  }

  @Override
  public boolean hasSeveralNodes() {
    return allocator.hasSeveralNodes();
  }

  @Override
  public synchronized boolean addSpare(NodeId node) {
    if (hasSeveralNodes()) {
      nodeManagers.hosting(node).forEach(manager -> allocator.exclude(manager, SPARE_SEARCH));
    }
    return allocator.addSpare();
  }

  @Override
  public synchronized void replace(Member executor, String reason) {
    lifecycle.replace(executor.id(), reason);
  }

  @Override
  public synchronized void exclude(NodeId node, String reason) {
    nodeManagers.hosting(node).forEach(manager -> allocator.exclude(manager, EXCLUSION));
    progress.notice(
        "Avoiding the node %s for %d minutes, because %s"
            .formatted(nodeManagers.nameOf(node), EXCLUSION.toMinutes(), reason));
    lifecycle.replaceAllOn(node);
  }

  @Override
  public synchronized Optional<Ended> await(Duration time) {
    int before = lifecycle.size();
    waitFor(executors -> executors.hasEndedLaunch() || executors.size() != before, time);
    return lifecycle.takeEndedLaunch();
  }

  @GuardedBy("this")
  private boolean waitFor(Predicate<ExecutorLifecycle> condition, Duration time) {
    long deadline = nanoTime() + time.toNanos();
    try {
      while (failure == null && !condition.test(lifecycle) && deadline - nanoTime() > 0) {
        NANOSECONDS.timedWait(this, deadline - nanoTime());
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    if (failure != null) {
      throw new StageFailedException(failure);
    }
    return condition.test(lifecycle);
  }

  @Override
  public void remove(BlockGroup group) {
    master.remove(group);
  }

  @Override
  public void discard(StoredOutput output) {
    master.discard(output);
  }

  private void tick() {
    MasterState state = master.state();
    List<Member> retiring;
    synchronized (this) {
      notifyAll();
      retiring = lifecycle.tick(state::hasBlocksToMove);
    }
    for (Member executor : retiring) {
      boolean draining = state.isDraining(executor.node());
      if (draining && !state.hasBlocksToMove(executor)) {
        master.lose(executor.id());
      } else {
        dispatcher.retire(executor, draining);
      }
    }
    if (state.needsAnotherNode()) {
      // A node takes an application's data only once it has run one of its containers.
      allocator.addSpareUnlessStarting();
    }
  }

  private synchronized void memberChanged(Member member, boolean joined) {
    if (!joined) {
      lifecycle.fenced(member.id(), master.state().isLost(member.node()));
    } else if (member.slots() > 0) {
      lifecycle.registered(member);
      allocator.started(member.id());
      drainExecutorsIfLeaving(member.node());
    }
    notifyAll();
  }

  /** Executors that have begun to drain continue even if their node is recommissioned. */
  private synchronized void drainExecutorsIfLeaving(NodeId node) {
    if (master.state().isDraining(node)) {
      lifecycle.decommission(node);
    }
  }

  @Override
  public void nodeChanged(NodeReport report) {
    master.nodeUpdated(report).ifPresent(this::drainExecutorsIfLeaving);
  }

  @Override
  public void starting(ExecutorId executor, Address logServer) {
    master.history().setLogServer(executor, logServer);
  }

  @Override
  public void ended(ExecutorId executor, ExecutorEnd reason) {
    master.history().failed(executor, reason.summary(), reason.details());
    master.lose(executor);
    synchronized (this) {
      lifecycle.exited(executor, reason);
      notifyAll();
    }
  }

  @Override
  public void tasksDone(String stage, int done, int tasks, Duration elapsed) {
    master.history().tasksDone(stage, done, tasks, elapsed);
    progress.tasksDone(stage, done, tasks, elapsed);
  }

  @Override
  public void notice(String text) {
    progress.notice(text);
  }

  @Override
  public synchronized void failed(String reason) {
    failure = requireNonNullElse(failure, reason);
    notifyAll();
  }

  @Override
  public void close() {
    Optional.ofNullable(timer).ifPresent(ExecutorService::shutdownNow);
    allocator.close();
  }
}
