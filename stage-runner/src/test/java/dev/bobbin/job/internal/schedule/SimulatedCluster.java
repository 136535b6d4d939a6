package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.Cluster.Source;
import dev.bobbin.job.internal.schedule.StagePlan.Returns;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.wire.BlockChange;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import dev.bobbin.protocol.internal.wire.WithdrawMapOutputs;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** Executors that do to the master what real ones would, on a clock of their own. */
final class SimulatedCluster implements Cluster, Progress {
  private static final Duration TASK_TIME = Duration.ofMillis(10);

  private record Running(Launch launch, long end) {}

  /** A task that ran to its end. */
  record Run(String stage, int partition, int attempt, Member executor) {
    @Override
    public String toString() {
      return stage + partition;
    }
  }

  final MasterState master = new MasterState(this::nanoTime);
  final Counters counters = new Counters();
  final Lineage lineage = Lineages.temporary();
  final StageRunner runner =
      new StageRunner(
          new RunnerContext(
              this,
              master,
              lineage,
              this,
              counters,
              3,
              Duration.ofSeconds(1),
              Duration.ofSeconds(5),
              60_000));
  final List<Run> runs = new ArrayList<>();
  final List<String> notices = new ArrayList<>();
  final Set<BlockGroup> broadcasts = new HashSet<>();

  /** Runs before each task, and may return the stack trace with which it fails. */
  Function<Run, Optional<String>> beforeTask = run -> Optional.empty();

  /** Says how long a task takes, cancelled or not. */
  Function<Run, Duration> duration = run -> TASK_TIME;

  /** Stands for the records that a task or a recipe makes. */
  ToLongFunction<Run> records = run -> 0;

  ToLongFunction<Run> result = run -> 0;

  /** Whether a spare or a replacement can be had. */
  boolean hasRoom = true;

  boolean severalNodes = true;
  final List<NodeId> excluded = new ArrayList<>();
  final List<Member> replaced = new ArrayList<>();
  final List<StoredOutput> discarded = new ArrayList<>();
  final List<Run> launched = new ArrayList<>();
  int removals;
  int deepestNesting;

  private final Map<String, StagePlan> stages = new HashMap<>();
  private final Queue<Running> running =
      new PriorityQueue<>(
          Comparator.comparingLong(Running::end)
              .thenComparing(task -> task.launch().task().getLaunch()));
  private final Set<NodeId> deadNodes = new HashSet<>();
  private final Map<Member, Integer> busy = new HashMap<>();

  /** Spares each task a look at every map, as an executor's cache of locations does. */
  private final Map<Integer, Long> wholeAtEpoch = new HashMap<>();

  private long now;
  private long sequence;
  private int executors;

  SimulatedCluster(int nodes) {
    IntStream.range(0, nodes).forEach(node -> addExecutor(node, 1));
  }

  void addExecutor(int node, int slots) {
    master.register(
        new Member(
            new ExecutorId("executor" + executors),
            new Address("host" + node, ++executors),
            new NodeId(new Address("host" + node, 7347)),
            slots),
        "");
  }

  /** Its stage returns nothing. */
  LineageNode shuffle(String name, int maps, boolean deterministic, LineageNode... reads) {
    return shuffle(name, maps, deterministic, Returns.NOTHING, reads);
  }

  LineageNode shuffle(
      String name, int maps, boolean deterministic, Returns returns, LineageNode... reads) {
    LineageNode shuffle = lineage.addShuffle(name);
    run(name, maps, List.of(reads), List.of(shuffle), deterministic, returns);
    return shuffle;
  }

  LineageNode cache(String name, int partitions, LineageNode... reads) {
    LineageNode cache =
        lineage.addCache(name, partitions, List.of(reads), ByteString.copyFromUtf8(name));
    stages.put(name, cache.producer());
    return cache;
  }

  LineageNode broadcast() {
    return text(List.of());
  }

  LineageNode text(List<List<String>> splitHosts) {
    BlockGroup group = BlockGroup.broadcast(lineage.nextId());
    return lineage.addBroadcast(() -> broadcasts.add(group), splitHosts);
  }

  /** Returns the attempt of each task whose result counts. */
  List<Integer> run(String name, int tasks, LineageNode... reads) {
    return run(name, tasks, List.of(reads), List.of(), false, Returns.RESULTS);
  }

  private List<Integer> run(
      String name,
      int tasks,
      List<LineageNode> reads,
      List<LineageNode> writes,
      boolean deterministic,
      Returns returns) {
    stages.put(
        name,
        lineage.addStage(
            name, tasks, reads, writes, deterministic, returns, ByteString.copyFromUtf8(name)));
    List<StageRunner.Result> results = runner.run(stages.get(name));
    assertThat(results)
        .allMatch(counted -> counted.value().toStringUtf8().equals("" + counted.attempt()));
    return results.stream().map(StageRunner.Result::attempt).toList();
  }

  /** Its executor dies too. The master learns of its map outputs only from readers. */
  void killNode(int node) {
    deadNodes.add(new NodeId(new Address("host" + node, 7347)));
    master.lose(new ExecutorId("executor" + node));
    wholeAtEpoch.clear();
  }

  /** Returns the tasks that ran since the last call. */
  List<String> takeRuns() {
    List<String> names = runs.stream().map(Run::toString).toList();
    runs.clear();
    return names;
  }

  @Override
  public Optional<Ended> await(Duration time) {
    if (running.isEmpty() || running.element().end() > now + time.toNanos()) {
      now += time.toNanos();
      return Optional.empty();
    }
    Running next = running.remove();
    now = Math.max(now, next.end());
    return Optional.of(new Ended(next.launch(), execute(next.launch()), Source.TASK));
  }

  private static Run runOf(Launch launch) {
    RunTask task = launch.task();
    return new Run(
        task.getStage().toStringUtf8(), task.getPartition(), task.getAttempt(), launch.executor());
  }

  private TaskOutcome execute(Launch launch) {
    busy.merge(launch.executor(), -1, Integer::sum);
    Run run = runOf(launch);
    StagePlan stage = stages.get(run.stage());
    Optional<TaskFailure.Builder> failure =
        beforeTask
            .apply(run)
            .or(
                () ->
                    deadNodes.contains(run.executor().node())
                        ? Optional.of("executor lost")
                        : Optional.empty())
            .map(trace -> TaskFailure.newBuilder().setStackTrace(trace))
            .or(
                () ->
                    (stage.isRecipe()
                            ? readCache(stage.writes.get(0), run, 1)
                            : read(stage, run, 0))
                        .map(
                            lost ->
                                TaskFailure.newBuilder()
                                    .setLost(lost.toWire())
                                    .setStackTrace("lost " + lost)));
    if (failure.isPresent()) {
      return TaskOutcome.newBuilder().setFailure(failure.get()).build();
    }
    if (!stage.isRecipe()) {
      runs.add(run);
    }
    int attempt = launch.task().getAttempt();
    TaskSuccess.Builder success =
        TaskSuccess.newBuilder()
            .setResult(ByteString.copyFromUtf8(Integer.toString(attempt)))
            .setResultDigest(Lineages.digest(result.applyAsLong(run)));
    stage
        .shuffles()
        .forEach(
            shuffle ->
                success
                    .addOutputDigests(Lineages.digest(records.applyAsLong(run)))
                    .addMapOutputs(
                        MapOutput.newBuilder()
                            .setShuffle(shuffle.group.id())
                            .setMap(run.partition())
                            .setAttempt(attempt)));
    return TaskOutcome.newBuilder().setSuccess(success).build();
  }

  /** Returns the first input that is lost. */
  private Optional<BlockGroup> read(StagePlan reader, Run run, int depth) {
    for (LineageNode input : reader.reads) {
      Optional<BlockGroup> lost =
          input.is(GroupKind.DATASET)
              ? readCache(input, run, depth + 1)
              : Optional.of(input.group)
                  .filter(
                      group ->
                          input.is(GroupKind.SHUFFLE)
                              ? !fetch(group.id(), run)
                              : !broadcasts.contains(group));
      if (lost.isPresent()) {
        return lost;
      }
    }
    return Optional.empty();
  }

  private Optional<BlockGroup> readCache(LineageNode cache, Run run, int depth) {
    BlockId block = new BlockId.Partition(cache.group.id(), run.partition());
    if (!master.locationsOf(block).isEmpty()) {
      return Optional.empty();
    }
    deepestNesting = Math.max(deepestNesting, depth);
    Run recipe =
        new Run(
            lineage.recipeOf(cache.group.id()).toStringUtf8(),
            run.partition(),
            run.attempt(),
            run.executor());
    Optional<BlockGroup> lost =
        read(cache.producer(), run, depth)
            .or(
                () ->
                    Optional.of(cache.group)
                        .filter(
                            group ->
                                !lineage.matchesDigest(
                                    group.id(),
                                    run.partition(),
                                    Lineages.digest(records.applyAsLong(recipe)))));
    if (lost.isEmpty()) {
      runs.add(recipe);
      master.heartbeat(
          run.executor().id(),
          Heartbeat.newBuilder()
              .setSequence(++sequence)
              .addChanges(BlockChange.newBuilder().setBlock(block.name()).setPresent(true))
              .build());
    }
    return lost;
  }

  ShuffleLocations locations(int shuffle) {
    ByteBuffer encoded = master.locateShuffle(shuffle);
    return EncodedLocations.decode(ByteString.copyFrom(encoded).toByteArray());
  }

  private boolean fetch(int shuffle, Run run) {
    if (Objects.equals(wholeAtEpoch.get(shuffle), master.epoch())) {
      return true;
    }
    if (!lineage.get(shuffle).stored || !master.missingMaps(shuffle).isEmpty()) {
      return false;
    }
    for (NodeOutputs outputs : locations(shuffle).getNodesList()) {
      if (deadNodes.contains(NodeId.of(outputs.getNode()))) {
        master.dropCopies(
            run.executor().id(),
            WithdrawMapOutputs.newBuilder().setShuffle(shuffle).setOutputs(outputs).build());
      }
    }
    boolean whole = master.missingMaps(shuffle).isEmpty();
    if (whole) {
      wholeAtEpoch.put(shuffle, master.epoch());
    }
    return whole;
  }

  @Override
  public long nanoTime() {
    return now;
  }

  @Override
  public List<Member> executors() {
    return replaced.isEmpty()
        ? master.members()
        : master.members().stream().filter(member -> !replaced.contains(member)).toList();
  }

  @Override
  public void prefer(Map<String, Integer> tasksByHost) {}

  @Override
  public void want(int tasks) {}

  @Override
  public boolean launch(Launch launch) {
    if (deadNodes.contains(launch.executor().node()) || replaced.contains(launch.executor())) {
      return false;
    }
    assertThat(busy.merge(launch.executor(), 1, Integer::sum))
        .as("busy slots")
        .isLessThanOrEqualTo(launch.executor().slots());
    launched.add(runOf(launch));
    return running.add(new Running(launch, now + duration.apply(runOf(launch)).toNanos()));
  }

  @Override
  public void cancel(Launch launch) {}

  @Override
  public void awaitCancelled() {}

  @Override
  public boolean hasSeveralNodes() {
    return severalNodes;
  }

  @Override
  public boolean addSpare(NodeId node) {
    if (hasRoom) {
      addExecutor(severalNodes ? executors : 0, 1);
    }
    return true;
  }

  @Override
  public void replace(Member executor, String reason) {
    if (!replaced.contains(executor)) {
      replaced.add(executor);
      addSpare(executor.node());
    }
  }

  @Override
  public void exclude(NodeId node, String reason) {
    excluded.add(node);
    master.members().stream()
        .filter(member -> member.node().equals(node))
        .forEach(member -> replace(member, reason));
  }

  @Override
  public void remove(BlockGroup group) {
    removals++;
    broadcasts.remove(group);
    master.removeGroup(group);
  }

  @Override
  public void discard(StoredOutput output) {
    discarded.add(output);
  }

  @Override
  public void tasksDone(String stage, int done, int tasks, Duration elapsed) {}

  @Override
  public void notice(String text) {
    notices.add(text);
  }
}
