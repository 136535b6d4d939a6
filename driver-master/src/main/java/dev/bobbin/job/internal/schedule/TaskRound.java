package dev.bobbin.job.internal.schedule;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.Place;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.ObjIntConsumer;

/**
 * Runs some tasks of one stage, near their data and with retries. Once a task reports lost data, it
 * starts no more, and waits for the running ones, so that one recovery covers all that they find.
 */
final class TaskRound {
  private static final Duration MAX_WAIT = Duration.ofMillis(100);
  private static final int RETRY_CHOICES = 3;

  /** The failures of one task so far. */
  private record Failures(int count, String first) {}

  private final RunnerContext context;
  private final Cluster cluster;
  private final StagePlan stage;
  private final ObjIntConsumer<ByteString> results;
  private final TaskQueue queue = new TaskQueue();
  private final Map<Member, Integer> busySlots = new HashMap<>();
  private final Map<Member, Long> withoutNearTaskSince = new HashMap<>();
  private final Map<Integer, Failures> failures = new HashMap<>();
  private final Map<BlockGroup, String> lost = new LinkedHashMap<>();

  /** The executors with a free slot, so that a task's end costs the same however many there are. */
  private final Set<Member> free = new LinkedHashSet<>();

  private long executorsListed;
  private int running;
  private int done;

  TaskRound(RunnerContext context, StagePlan stage, ObjIntConsumer<ByteString> results) {
    this.context = context;
    this.cluster = context.cluster();
    this.stage = stage;
    this.results = results;
  }

  /**
   * Returns the data that was found lost, with the first stack trace about each; nothing if all
   * tasks succeeded.
   */
  Map<BlockGroup, String> run(BitSet tasks) {
    int total = tasks.cardinality();
    List<List<Place>> places =
        tasks.stream().mapToObj(task -> placesFor(stage, task, new HashSet<>())).toList();
    cluster.prefer(tasksByHost(places));
    cluster.want(total);
    Set<Place> reachable =
        cluster.executors().stream()
            .map(TaskQueue::placesOf)
            .flatMap(List::stream)
            .collect(toSet());
    Iterator<List<Place>> next = places.iterator();
    tasks.stream()
        .forEach(
            task -> queue.add(task, next.next().stream().filter(reachable::contains).toList()));
    long start = cluster.nanoTime();
    String label =
        tasks.stream().anyMatch(task -> stage.lastAttempt(task) >= 0)
            ? stage.name + " (again)"
            : stage.name;
    context.progress().tasksDone(label, 0, total, Duration.ZERO);
    listExecutors();
    try {
      while (running > 0 || (lost.isEmpty() && queue.size() > 0)) {
        if (lost.isEmpty()) {
          cluster.want(running + queue.size());
          fillSlots();
        }
        Optional<Cluster.Ended> ended = cluster.await(MAX_WAIT);
        if (ended.isEmpty() || cluster.nanoTime() - executorsListed >= MAX_WAIT.toNanos()) {
          listExecutors();
        }
        if (ended.filter(this::record).isPresent()) {
          context
              .progress()
              .tasksDone(label, ++done, total, Duration.ofNanos(cluster.nanoTime() - start));
        }
      }
    } finally {
      cluster.cancelAll();
    }
    return lost;
  }

  private static Map<String, Integer> tasksByHost(List<List<Place>> placesOfTasks) {
    return placesOfTasks.stream()
        .flatMap(
            places ->
                places.stream()
                    .map(
                        place ->
                            place instanceof Place.Host host ? host.name() : place.node().host())
                    .distinct())
        // What a file system says when its data is on no host in particular.
        .filter(host -> !host.equals("localhost"))
        .collect(toMap(host -> host, host -> 1, Integer::sum));
  }

  /** Returns where the first cache or text that a task reads has its partition. */
  private List<Place> placesFor(StagePlan reader, int task, Set<Data> seen) {
    for (Data input : reader.reads) {
      List<Place> places = List.of();
      if (input.splitHosts.size() == reader.tasks) {
        places = input.splitHosts.get(task);
      } else if (input.is(GroupKind.DATASET)
          && input.producer().tasks == reader.tasks
          && seen.add(input)) {
        List<Place> cached =
            context.master().placesOf(new BlockId.Partition(input.group.id(), task));
        places = cached.isEmpty() ? placesFor(input.producer(), task, seen) : cached;
      }
      if (!places.isEmpty()) {
        return places;
      }
    }
    return List.of();
  }

  /** Gives each executor one task per pass, which spreads a small stage. */
  private void fillSlots() {
    for (boolean launched = true; launched && queue.size() > 0; ) {
      launched = false;
      for (Member executor : List.copyOf(free)) {
        OptionalInt task = taskFor(executor);
        launched |= task.isPresent() && launch(executor, task.getAsInt());
      }
    }
  }

  private void listExecutors() {
    free.clear();
    cluster.executors().stream()
        .filter(executor -> busySlots.getOrDefault(executor, 0) < executor.slots())
        .forEach(free::add);
    executorsListed = cluster.nanoTime();
  }

  private OptionalInt taskFor(Member executor) {
    OptionalInt near = queue.takeNear(executor);
    if (near.isPresent()) {
      withoutNearTaskSince.remove(executor);
      return near;
    }
    long now = cluster.nanoTime();
    long waited = now - withoutNearTaskSince.computeIfAbsent(executor, same -> now);
    return waited >= context.localityWait().toNanos() ? queue.takeAny() : near;
  }

  private boolean launch(Member executor, int partition) {
    RunTask task =
        RunTask.newBuilder()
            .setStage(stage.code)
            .setPartition(partition)
            .setAttempt(stage.lastAttempt(partition) + 1)
            .setEpoch(context.master().epoch())
            .build();
    if (!cluster.launch(new Cluster.Launch(executor, task))) {
      free.remove(executor);
      queue.add(partition, List.of());
      return false;
    }
    context.counters().add(Counter.TASKS_RUN, 1);
    context.counters().add(Counter.TASKS_RERUN, stage.nextAttempt(partition) > 0 ? 1 : 0);
    if (busySlots.merge(executor, 1, Integer::sum) == executor.slots()) {
      free.remove(executor);
    }
    running++;
    return true;
  }

  /** Returns whether the task succeeded. */
  private boolean record(Cluster.Ended ended) {
    Member executor = ended.launch().executor();
    int partition = ended.launch().task().getPartition();
    busySlots.merge(executor, -1, Integer::sum);
    free.add(executor);
    running--;
    if (ended.outcome().hasSuccess()) {
      TaskSuccess success = ended.outcome().getSuccess();
      context
          .master()
          .replace(executor.node(), success.getMapOutputsList())
          .forEach(cluster::discard);
      stage.finished.set(partition);
      results.accept(success.getResult(), partition);
      return true;
    }
    TaskFailure failure = ended.outcome().getFailure();
    if (failure.hasLost()) {
      lost.putIfAbsent(BlockGroup.of(failure.getLost()), failure.getStackTrace());
      return false;
    }
    if (!ended.blameless()) {
      blame(partition, failure.getStackTrace());
    }
    // The fault may be the executor's, so others come first.
    queue.add(
        partition,
        cluster.executors().stream()
            .filter(other -> !other.equals(executor))
            .limit(RETRY_CHOICES)
            .<Place>map(Place.Memory::new)
            .toList());
    return false;
  }

  private void blame(int partition, String stackTrace) {
    Failures soFar =
        failures.merge(
            partition,
            new Failures(1, stackTrace),
            (earlier, latest) -> new Failures(earlier.count() + 1, earlier.first()));
    String task = "Task " + partition + " of '" + stage.name + "' failed";
    if (soFar.count() >= context.tries()) {
      throw new StageFailedException(
          task
              + (soFar.count() == 1 ? ":\n" : " " + soFar.count() + " times. The first cause:\n")
              + soFar.first());
    } else if (soFar.count() == 1 && failures.size() == 1) {
      context
          .progress()
          .notice(task + ", and will be tried again: " + stackTrace.lines().findFirst().orElse(""));
    }
  }
}
