package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import dev.bobbin.executor.internal.cluster.Counter;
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
 * <p>Once a task reports lost data, it starts no more, and waits for the running ones, so that one
 * recovery covers all that they find. It does not wait for stragglers.
 */
final class TaskRound {
  /** How often it looks for new executors, stragglers and stuck slots. */
  private static final Duration TICK = Duration.ofMillis(100);

  private record Attempt(Launch launch, long started) {}

  private final RunnerContext context;
  private final Cluster cluster;
  private final Launches launches;
  private final ExecutorHealth health;
  private final StagePlan stage;
  private final ByteString code;
  private final BiConsumer<Launch, TaskSuccess> successes;
  private final TaskQueue queue = new TaskQueue();
  private final FailedTasks failed;
  private final Map<Member, Long> withoutNearTaskSince = new HashMap<>();
  private final Map<BlockGroup, String> lost = new LinkedHashMap<>();

  /** One or two attempts for each task, the older first. */
  private final Map<Integer, List<Attempt>> running = new LinkedHashMap<>();

  /** The tasks of which a second attempt has reported a cache as lost. */
  private final Set<Integer> clashed = new HashSet<>();

  private int secondAttempts;
  private int stragglersWithoutSlot;
  private long lostSince;

  TaskRound(
      RunnerContext context,
      Launches launches,
      ExecutorHealth health,
      StagePlan stage,
      BiConsumer<Launch, TaskSuccess> successes) {
    this.context = context;
    this.cluster = context.cluster();
    this.launches = launches;
    this.health = health;
    this.stage = stage;
    this.successes = successes;
    code = stage.code.get();
    failed = new FailedTasks(context, health, stage.name);
  }

  /** Returns the data that was found lost, with the first stack trace about each. */
  Map<BlockGroup, String> run(BitSet tasks) {
    int total = tasks.cardinality();
    enqueue(tasks);
    Stragglers stragglers = new Stragglers(context.speculationDelay(), total);
    long start = cluster.nanoTime();
    String label =
        tasks.stream().anyMatch(task -> stage.attemptsOf(task) > 0)
            ? stage.name + " (again)"
            : stage.name;
    context.progress().tasksDone(label, 0, total, Duration.ZERO);
    launches.listExecutors();
    long lastTick = start;
    int done = 0;
    try {
      while (lost.isEmpty()
          ? !running.isEmpty() || waiting() > 0
          : !running.isEmpty() && cluster.nanoTime() - lostSince < stragglers.threshold()) {
        if (lost.isEmpty()) {
          cluster.want(
              running.size()
                  + secondAttempts
                  + stragglersWithoutSlot
                  + waiting()
                  + launches.cancelledCount());
          fillSlots();
          if (cluster.nanoTime() - lastTick >= TICK.toNanos()) {
            lastTick = cluster.nanoTime();
            tick(stragglers);
          }
        }
        Optional<Ended> ended = launches.await(TICK);
        if (ended.isEmpty()) {
          launches.listExecutors();
        } else if (record(ended.get(), stragglers)) {
          context
              .progress()
              .tasksDone(label, ++done, total, Duration.ofNanos(cluster.nanoTime() - start));
        }
      }
    } finally {
      running.values().forEach(this::cancel);
      cluster.awaitCancelled();
    }
    return lost;
  }

  private void enqueue(BitSet tasks) {
    List<List<Preference>> places =
        tasks.stream().mapToObj(new Locality(context.master(), stage)::preferencesOf).toList();
    cluster.prefer(Locality.tasksByHost(places));
    cluster.want(places.size());
    Set<Preference> reachable =
        cluster.executors().stream().map(Preference::metBy).flatMap(List::stream).collect(toSet());
    Iterator<List<Preference>> next = places.iterator();
    tasks.stream()
        .forEach(
            task -> queue.add(task, next.next().stream().filter(reachable::contains).toList()));
  }

  private int waiting() {
    return queue.size() + failed.size();
  }

  /** Gives each executor one task per pass, which spreads a small stage. */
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
    // More tasks would only use up their tries here.
    if (retry.isPresent() || (failed.awaitsSpare() && health.isSuspended(executor))) {
      return retry;
    }
    OptionalInt near = queue.takeNear(executor);
    if (near.isPresent()) {
      withoutNearTaskSince.remove(executor);
      return near;
    }
    long now = cluster.nanoTime();
    long waited = now - withoutNearTaskSince.computeIfAbsent(executor, same -> now);
    return waited >= context.localityWait().toNanos() ? queue.takeAny() : near;
  }

  private void tick(Stragglers stragglers) {
    launches.listExecutors();
    stragglersWithoutSlot = 0;
    if (queue.size() == 0) {
      speculate(stragglers);
    }
    if (waiting() + stragglersWithoutSlot > 0) {
      askForSpareIfStalled(stragglers);
      launches.replaceStuckExecutors(stragglersWithoutSlot > 0);
    }
  }

  /** Work is waiting, and if every attempt that runs is a straggler, no slot may ever come free. */
  private void askForSpareIfStalled(Stragglers stragglers) {
    long now = cluster.nanoTime();
    long threshold = stragglers.threshold();
    List<Attempt> attempts = running.values().stream().flatMap(List::stream).toList();
    if (!attempts.isEmpty()
        && !launches.mayRegainSlots()
        && attempts.stream().allMatch(attempt -> now - attempt.started() >= threshold)) {
      failed.askForSpare(attempts.get(0).launch().executor().node());
    }
  }

  private void speculate(Stragglers stragglers) {
    long threshold = stragglers.threshold();
    long now = cluster.nanoTime();
    for (List<Attempt> attempts : running.values()) {
      Launch first = attempts.get(0).launch();
      int task = first.task().getPartition();
      if (secondAttempts + stragglersWithoutSlot < stragglers.limit()
          && attempts.size() == 1
          && now - attempts.get(0).started() >= threshold
          && failed.hasTriesLeft(task)
          && !secondExecutor(task, first.executor())
              .map(executor -> launch(executor, task))
              .orElse(false)) {
        stragglersWithoutSlot++;
      }
    }
  }

  /**
   * The first attempt's node or executor may be what is slow, so each serves only if there is no
   * other.
   */
  private Optional<Member> secondExecutor(int task, Member first) {
    Predicate<Member> otherExecutor =
        executor -> !executor.equals(first) && !failed.hasFailedOn(task, executor);
    Predicate<Member> otherNode =
        otherExecutor.and(executor -> !executor.node().equals(first.node()));
    return launches.freeExecutors().stream()
        .filter(
            Stream.of(otherNode, otherExecutor)
                .filter(health::anyUsable)
                .findFirst()
                .orElse(first::equals))
        .filter(health::isUsable)
        .findFirst();
  }

  private boolean launch(Member executor, int partition) {
    boolean second = running.containsKey(partition);
    int attempt = stage.attemptsOf(partition);
    Optional<Launch> launch =
        launches.start(
            executor,
            RunTask.newBuilder()
                .setStage(code)
                .setPartition(partition)
                .setAttempt(attempt)
                .setSpeculative(second)
                .setEpoch(context.master().epoch()));
    if (launch.isPresent()) {
      stage.countAttempt(partition);
      running
          .computeIfAbsent(partition, same -> new ArrayList<>(2))
          .add(new Attempt(launch.get(), cluster.nanoTime()));
      secondAttempts += second ? 1 : 0;
      if (second && context.counters().get(Counter.TASKS_SPECULATED) == 0) {
        context
            .progress()
            .notice(
                "Task %d of '%s' is slow, and gets a second attempt, as later stragglers will"
                    .formatted(partition, stage.name));
      }
      context.counters().add(Counter.TASKS_RUN, 1);
      context
          .counters()
          .add(second ? Counter.TASKS_SPECULATED : Counter.TASKS_RERUN, attempt > 0 ? 1 : 0);
    }
    return launch.isPresent();
  }

  /** Returns whether the task succeeded. */
  private boolean record(Ended ended, Stragglers stragglers) {
    Launch launch = ended.launch();
    int partition = launch.task().getPartition();
    List<Attempt> others = requireNonNull(running.get(partition));
    boolean older = others.get(0).launch().number() == launch.number();
    Attempt attempt = others.remove(older ? 0 : 1);
    secondAttempts -= others.size();
    if (others.isEmpty() || ended.outcome().hasSuccess()) {
      running.remove(partition);
    }
    if (ended.outcome().hasSuccess()) {
      cancel(others);
      stragglers.finishedIn(cluster.nanoTime() - attempt.started());
      if (!older) {
        health.suspect(stage, others.get(0).launch());
      }
      health.succeeded(stage, launch);
      successes.accept(launch, ended.outcome().getSuccess());
      return true;
    }
    TaskFailure failure = ended.outcome().getFailure();
    if (!failure.hasLost()) {
      if (ended.source() != Cluster.Source.WITHDRAWAL) {
        failed.blame(partition, launch.executor(), failure.getStackTrace());
        health.failed(stage, ended);
      }
      if (others.isEmpty()) {
        requeue(partition);
      }
    } else if (others.isEmpty() || (!older && !mayBeClash(partition, failure))) {
      // A straggler's loss is left to the newer attempt, which may have got past it.
      lostSince = lost.isEmpty() ? cluster.nanoTime() : lostSince;
      lost.putIfAbsent(BlockGroup.of(failure.getLost()), failure.getStackTrace());
    }
    return false;
  }

  /**
   * Two attempts may both compute a partition whose records vary, and the later digest is then
   * refused. The next attempt finds the partition stored, so only a repeated report is a loss.
   */
  private boolean mayBeClash(int task, TaskFailure failure) {
    return failure.getLost().getKind() == GroupKind.DATASET && clashed.add(task);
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
