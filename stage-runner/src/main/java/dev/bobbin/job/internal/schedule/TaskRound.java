package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Runs some tasks of one stage, near their data, with retries, and with a second attempt for
 * stragglers. The first attempt of a task to succeed counts, and the other is cancelled.
 *
 * <p>Once a task reports lost data, the round starts no more tasks. It waits for the running ones,
 * except stragglers, so that one recovery covers all the losses that they find.
 */
final class TaskRound {
  /** How often to check for new executors, stragglers and stuck slots. */
  private static final Duration TICK = Duration.ofMillis(100);

  private record Attempt(Launch launch, long started) {}

  private final RunnerContext context;
  private final Cluster cluster;
  private final Launches launches;
  private final ExecutorHealth health;
  private final StagePlan stage;
  private final BitSet tasks;
  private final ByteString code;
  private final BiConsumer<Launch, TaskSuccess> onSuccess;
  private final TaskQueue queue = new TaskQueue();
  private final FailedTasks failed;
  private final Stragglers stragglers;
  private final SpareRequest spare;
  private final Map<Member, Long> withoutNearTaskSince = new HashMap<>();
  private final Map<BlockGroup, String> lost = new LinkedHashMap<>();

  /** One or two attempts for each task, the older first. */
  private final Map<Integer, List<Attempt>> running = new LinkedHashMap<>();

  /** The tasks of which a second attempt has reported a cache as lost. */
  private final Set<Integer> racedTasks = new HashSet<>();

  private int stragglersWithoutSlot;
  private long lostSince;

  TaskRound(
      RunnerContext context,
      Launches launches,
      ExecutorHealth health,
      RecoveryPlan.Step step,
      BiConsumer<Launch, TaskSuccess> onSuccess) {
    this.context = context;
    this.cluster = context.cluster();
    this.launches = launches;
    this.health = health;
    this.onSuccess = onSuccess;
    stage = step.stage();
    tasks = step.tasks();
    code = stage.code.get();
    spare = new SpareRequest(cluster);
    failed = new FailedTasks(context, health, spare, stage.name);
    stragglers = new Stragglers(context.speculationDelay(), tasks.cardinality());
  }

  /** Runs the tasks, and returns the data that they found lost, with a stack trace for each. */
  Map<BlockGroup, String> run() {
    int total = tasks.cardinality();
    enqueue();
    long start = cluster.nanoTime();
    boolean again = tasks.stream().anyMatch(task -> stage.attemptsOf(task) > 0);
    String label = again ? stage.name + " (again)" : stage.name;
    context.progress().tasksDone(label, 0, total, Duration.ZERO);
    launches.refreshExecutors();
    long lastTick = start;
    int done = 0;
    try {
      while (lost.isEmpty()
          ? !running.isEmpty() || waiting() > 0
          : !running.isEmpty() && cluster.nanoTime() - lostSince < stragglers.threshold()) {
        if (lost.isEmpty()) {
          cluster.want(launches.occupiedSlots() + stragglersWithoutSlot + waiting());
          fillSlots();
          if (cluster.nanoTime() - lastTick >= TICK.toNanos()) {
            lastTick = cluster.nanoTime();
            tick();
          }
        }
        Optional<Ended> ended = launches.await(TICK);
        if (ended.isEmpty()) {
          launches.refreshExecutors();
        } else if (record(ended.get())) {
          Duration elapsed = Duration.ofNanos(cluster.nanoTime() - start);
          context.progress().tasksDone(label, ++done, total, elapsed);
        }
      }
    } finally {
      running.values().forEach(this::cancel);
      cluster.awaitCancelled();
    }
    return lost;
  }

  private void enqueue() {
    List<List<Preference>> places =
        tasks.stream().mapToObj(new Locality(context.master(), stage)::preferencesOf).toList();
    cluster.prefer(Locality.tasksByHost(places));
    cluster.want(places.size());
    Set<Preference> reachable =
        cluster.executors().stream().map(Preference::metBy).flatMap(List::stream).collect(toSet());
    Iterator<List<Preference>> next = places.iterator();
    for (int task : tasks.stream().toArray()) {
      queue.add(task, next.next().stream().filter(reachable::contains).toList());
    }
  }

  private int waiting() {
    return queue.size() + failed.size();
  }

  /** Fills free slots, one per executor in each pass, so that a small stage is spread out. */
  private void fillSlots() {
    for (boolean launched = true; launched && waiting() > 0; ) {
      launched = false;
      for (Member executor : launches.freeExecutors()) {
        OptionalInt task = taskFor(executor);
        if (task.isPresent()) {
          if (launch(executor, task.getAsInt())) {
            launched = true;
          } else {
            requeue(task.getAsInt());
          }
        }
      }
    }
  }

  private OptionalInt taskFor(Member executor) {
    if (!health.isUsable(executor)) {
      return OptionalInt.empty();
    }
    OptionalInt retry = failed.takeFor(executor);
    // While a spare is on its way, new tasks would only use up their tries on a suspended executor.
    if (retry.isPresent() || (spare.isPending() && health.isSuspended(executor))) {
      return retry;
    }
    OptionalInt near = queue.takeNear(executor);
    if (near.isPresent()) {
      withoutNearTaskSince.remove(executor);
      return near;
    }
    long now = cluster.nanoTime();
    long waited = now - withoutNearTaskSince.computeIfAbsent(executor, key -> now);
    return waited >= context.localityWait().toNanos() ? queue.takeAny() : near;
  }

  private void tick() {
    launches.refreshExecutors();
    stragglersWithoutSlot = 0;
    if (queue.size() == 0) {
      speculate();
    }
    if (waiting() + stragglersWithoutSlot > 0) {
      requestSpareIfStalled();
      launches.replaceStuckExecutors(stragglersWithoutSlot > 0);
    }
  }

  /** Requests a spare if all running attempts are stragglers, as no slot may ever come free. */
  private void requestSpareIfStalled() {
    long now = cluster.nanoTime();
    long threshold = stragglers.threshold();
    List<Attempt> attempts = running.values().stream().flatMap(List::stream).toList();
    if (!attempts.isEmpty()
        && !launches.mayRegainSlots()
        && attempts.stream().allMatch(attempt -> now - attempt.started() >= threshold)) {
      spare.request(attempts.get(0).launch().executor().node());
    }
  }

  private void speculate() {
    long threshold = stragglers.threshold();
    long now = cluster.nanoTime();
    long room =
        stragglers.limit()
            - running.values().stream().filter(attempts -> attempts.size() > 1).count();
    for (List<Attempt> attempts : running.values()) {
      Attempt first = attempts.get(0);
      int task = first.launch().task().getPartition();
      if (room > 0
          && attempts.size() == 1
          && now - first.started() >= threshold
          && failed.hasTriesLeft(task)) {
        room--;
        Optional<Member> executor = secondExecutor(task, first.launch().executor());
        if (executor.isEmpty() || !launch(executor.get(), task)) {
          stragglersWithoutSlot++;
        }
      }
    }
  }

  /**
   * Picks a free executor for a second attempt. The first attempt's node or executor may be what is
   * slow, so each is used only if there is no other.
   */
  private Optional<Member> secondExecutor(int task, Member first) {
    Predicate<Member> otherExecutor =
        executor -> !executor.equals(first) && !failed.hasFailedOn(task, executor);
    Predicate<Member> otherNode =
        otherExecutor.and(executor -> !executor.node().equals(first.node()));
    Predicate<Member> best =
        Stream.of(otherNode, otherExecutor)
            .filter(health::anyUsable)
            .findFirst()
            .orElse(first::equals);
    return launches.freeExecutors().stream().filter(best.and(health::isUsable)).findFirst();
  }

  private boolean launch(Member executor, int partition) {
    boolean second = running.containsKey(partition);
    int attempt = stage.attemptsOf(partition);
    RunTask.Builder task = RunTask.newBuilder().setStage(code).setEpoch(context.master().epoch());
    task.setPartition(partition).setAttempt(attempt).setSpeculative(second);
    Optional<Launch> launch = launches.start(executor, task);
    if (launch.isEmpty()) {
      return false;
    }
    stage.countAttempt(partition);
    Attempt started = new Attempt(launch.get(), cluster.nanoTime());
    running.computeIfAbsent(partition, key -> new ArrayList<>(2)).add(started);
    Counters counters = context.counters();
    if (second && counters.get(Counter.TASKS_SPECULATED) == 0) {
      String slow = "Task " + partition + " of '" + stage.name + "' is slow";
      context.progress().notice(slow + ", and gets a second attempt, as later stragglers will");
    }
    counters.add(Counter.TASKS_RUN, 1);
    counters.add(second ? Counter.TASKS_SPECULATED : Counter.TASKS_RERUN, attempt > 0 ? 1 : 0);
    return true;
  }

  /** Handles the end of an attempt, and returns whether it succeeded. */
  private boolean record(Ended ended) {
    Launch launch = ended.launch();
    int partition = launch.task().getPartition();
    List<Attempt> others = requireNonNull(running.get(partition));
    boolean older = others.get(0).launch().number() == launch.number();
    Attempt attempt = others.remove(older ? 0 : 1);

    if (others.isEmpty() || ended.outcome().hasSuccess()) {
      running.remove(partition);
    }
    if (ended.outcome().hasSuccess()) {
      cancel(others);
      stragglers.finishedIn(cluster.nanoTime() - attempt.started());
      if (!older) {
        health.recordFailure(stage, others.get(0).launch());
      }
      health.succeeded(stage, launch);
      onSuccess.accept(launch, ended.outcome().getSuccess());
      return true;
    }
    TaskFailure failure = ended.outcome().getFailure();
    if (!failure.hasLost()) {
      if (ended.source() != Cluster.Source.WITHDRAWAL) {
        failed.recordFailure(partition, launch.executor(), failure.getStackTrace());
        health.failed(stage, ended);
      }
      if (others.isEmpty()) {
        requeue(partition);
      }
    } else if (others.isEmpty() || (!older && !mayBeRace(partition, failure))) {
      // A straggler's report is ignored while a newer attempt runs, which may not hit that loss.
      lostSince = lost.isEmpty() ? cluster.nanoTime() : lostSince;
      lost.putIfAbsent(BlockGroup.of(failure.getLost()), failure.getStackTrace());
    }
    return false;
  }

  /**
   * Returns whether a reported loss may come from a race. Two attempts may both compute a partition
   * whose records vary, and the later digest is then refused. The next attempt finds the partition
   * stored, so only a repeated report is a real loss.
   */
  private boolean mayBeRace(int task, TaskFailure failure) {
    return failure.getLost().getKind() == GroupKind.DATASET && racedTasks.add(task);
  }

  private void requeue(int task) {
    if (!failed.offer(task)) {
      queue.add(task, List.of());
    }
  }

  private void cancel(List<Attempt> attempts) {
    attempts.forEach(attempt -> launches.cancel(attempt.launch()));
  }
}
