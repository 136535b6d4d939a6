package dev.bobbin.job.internal.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.wire.BlockChange;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import dev.bobbin.protocol.internal.wire.WithdrawMapOutputs;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;

/**
 * Executors that do to the master what real ones would, on a clock of their own. A task takes 10
 * ms.
 */
final class SimulatedCluster implements Cluster, Progress {
  /** A task that ran to its end. */
  record Run(String stage, int partition, Member executor) {
    @Override
    public String toString() {
      return stage + partition;
    }
  }

  final MasterState master = new MasterState(this::nanoTime);
  final Counters counters = new Counters();
  final StageRunner runner =
      new StageRunner(
          new RunnerContext(this, master, this, counters, 3, Duration.ofSeconds(1), 60_000));
  final List<Run> runs = new ArrayList<>();
  final List<String> notices = new ArrayList<>();
  final Set<BlockGroup> broadcasts = new HashSet<>();

  /** Runs before each task, and may return the stack trace with which it fails. */
  Function<Run, Optional<String>> beforeTask = run -> Optional.empty();

  private final Map<String, StagePlan> stages = new HashMap<>();
  private final Queue<Launch> running = new ArrayDeque<>();
  private final Set<Address> deadNodes = new HashSet<>();
  private final Set<Member> busy = new HashSet<>();

  /** Spares each task a look at every map, as an executor's cache of locations does. */
  private final Map<Integer, Long> wholeAtEpoch = new HashMap<>();

  private long now;
  private long sequence;
  private int lastId;

  SimulatedCluster(int nodes) {
    for (int node = 0; node < nodes; node++) {
      master.register(
          new Member(
              "executor" + node,
              new Address("host" + node, 1),
              new Address("host" + node, 7347),
              1),
          "");
    }
  }

  Data shuffle(String name, int maps, boolean deterministic, Data... reads) {
    Data shuffle = Data.shuffle(++lastId, name);
    run(name, maps, List.of(reads), List.of(shuffle), deterministic);
    return shuffle;
  }

  Data cache(String name, int partitions, Data... reads) {
    return Data.cache(++lastId, name, partitions, List.of(reads));
  }

  Data broadcast() {
    BlockGroup group = BlockGroup.broadcast(++lastId);
    return Data.broadcast(group.id(), () -> broadcasts.add(group));
  }

  /** Returns the attempt of each task whose result counts. */
  List<Integer> run(String name, int tasks, Data... reads) {
    return run(name, tasks, List.of(reads), List.of(), false);
  }

  private List<Integer> run(
      String name, int tasks, List<Data> reads, List<Data> writes, boolean deterministic) {
    stages.put(
        name,
        new StagePlan(name, tasks, reads, writes, deterministic, ByteString.copyFromUtf8(name)));
    return runner.run(stages.get(name)).stream()
        .map(result -> Integer.valueOf(result.toStringUtf8()))
        .toList();
  }

  /** Its executor dies too. The master learns of its map outputs only from readers. */
  void killNode(int node) {
    deadNodes.add(new Address("host" + node, 7347));
    master.lose("executor" + node);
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
    Launch launch = running.poll();
    now += launch == null ? time.toNanos() : MILLISECONDS.toNanos(10);
    return Optional.ofNullable(launch).map(started -> new Ended(started, execute(started), false));
  }

  private TaskOutcome execute(Launch launch) {
    busy.remove(launch.executor());
    StagePlan stage = stages.get(launch.task().getStage().toStringUtf8());
    Run run = new Run(stage.name, launch.task().getPartition(), launch.executor());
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
                    read(stage, run)
                        .map(
                            lost ->
                                TaskFailure.newBuilder()
                                    .setLost(lost.toWire())
                                    .setStackTrace("lost " + lost)));
    if (failure.isPresent()) {
      return TaskOutcome.newBuilder().setFailure(failure.get()).build();
    }
    runs.add(run);
    int attempt = launch.task().getAttempt();
    TaskSuccess.Builder success =
        TaskSuccess.newBuilder().setResult(ByteString.copyFromUtf8(Integer.toString(attempt)));
    stage.writes.forEach(
        shuffle ->
            success.addMapOutputs(
                MapOutput.newBuilder()
                    .setShuffle(shuffle.group.id())
                    .setMap(run.partition())
                    .setAttempt(attempt)));
    return TaskOutcome.newBuilder().setSuccess(success).build();
  }

  /** Returns the first input that is lost. */
  private Optional<BlockGroup> read(StagePlan reader, Run run) {
    for (Data input : reader.reads) {
      Optional<BlockGroup> lost =
          input.is(GroupKind.DATASET)
              ? readCache(input, run)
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

  private Optional<BlockGroup> readCache(Data cache, Run run) {
    BlockId block = new BlockId.Partition(cache.group.id(), run.partition());
    if (!master.placesOf(block).isEmpty()) {
      return Optional.empty();
    }
    Optional<BlockGroup> lost = read(cache.producer(), run);
    if (lost.isEmpty()) {
      runs.add(new Run(cache.producer().name, run.partition(), run.executor()));
      master.heartbeat(
          run.executor().container(),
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
    if (!master.missingMaps(shuffle).isEmpty()) {
      return false;
    }
    for (NodeOutputs outputs : locations(shuffle).getNodesList()) {
      if (deadNodes.contains(Address.of(outputs.getNode()))) {
        master.withdraw(
            run.executor().container(),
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
    return master.members();
  }

  @Override
  public void prefer(Map<String, Integer> tasksByHost) {}

  @Override
  public void want(int tasks) {}

  @Override
  public boolean launch(Launch launch) {
    if (deadNodes.contains(launch.executor().node())) {
      return false;
    }
    assertThat(busy.add(launch.executor())).as("an executor has one slot").isTrue();
    return running.add(launch);
  }

  @Override
  public void cancelAll() {
    running.clear();
    busy.clear();
  }

  @Override
  public void remove(BlockGroup group) {
    broadcasts.remove(group);
    master.forget(group);
  }

  @Override
  public void discard(StoredOutput output) {}

  @Override
  public void tasksDone(String stage, int done, int tasks, Duration elapsed) {}

  @Override
  public void notice(String text) {
    notices.add(text);
  }
}
