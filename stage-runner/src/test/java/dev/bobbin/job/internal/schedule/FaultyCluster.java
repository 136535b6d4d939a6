package dev.bobbin.job.internal.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.Cluster.Source;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Member;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.Set;

/**
 * The real master's state among simulated executors and nodes, which a seed delays, crashes and
 * cuts off. It also slows tasks down, hangs them, and has them fail on one node.
 */
final class FaultyCluster implements Cluster, Progress {
  static final int MAX_FAULTS = 8;
  private static final int MAX_STEPS = 50_000;

  final MasterState master = new MasterState(this::nanoTime);
  final FaultyNetwork network;
  final Lineage lineage = Lineages.temporary();

  /** The stages and recipes that make other records each time. */
  final Set<String> random = new HashSet<>();

  int generations;
  int changes;
  final Map<String, StagePlan> stages = new HashMap<>();
  final Map<Member, SimulatedExecutor> executors = new LinkedHashMap<>();

  /** What tasks have returned; an outcome carries its index here. */
  final List<Provenance> results = new ArrayList<>();

  final Set<StoredOutput> committed = new HashSet<>();

  /** The launches whose end the runner has not yet heard of. */
  final List<Launch> running = new ArrayList<>();

  final Set<Launch> cancelled = new HashSet<>();

  /** The groups that were removed, until a task runs their recipe again. */
  final Set<BlockGroup> removed = new HashSet<>();

  final Set<Address> excluded = new HashSet<>();

  /** Every task fails on this node, if there is one. */
  Address badNode;

  final boolean othersAreWell;

  private final Set<Member> replaced = new HashSet<>();
  private final List<Launch> hung = new ArrayList<>();

  /** A node that is missing here is down. */
  private final Map<Address, Map<BlockId, Provenance>> disks = new LinkedHashMap<>();

  private final Queue<Ended> ended = new ArrayDeque<>();
  final Invariants invariants = new Invariants(this);
  private int faultsLeft;
  private int hosts;
  private long steps;

  FaultyCluster(Random chance, int faults, boolean withBadNode) {
    network = new FaultyNetwork(chance);
    faultsLeft = faults;
    othersAreWell = faults == 0;
    for (int node = 0; node < 3; node++) {
      startExecutor(startNode());
    }
    startExecutor(pick(disks.keySet()));
    badNode = withBadNode ? pick(disks.keySet()) : null;
  }

  /** Returns true one time in so many, while faults are left. */
  boolean strikes(int odds) {
    boolean strikes = faultsLeft > 0 && network.random.nextInt(odds) == 0;
    faultsLeft -= strikes ? 1 : 0;
    return strikes;
  }

  Provenance read(Address node, BlockId block) {
    return disks.getOrDefault(node, Map.of()).get(block);
  }

  Provenance read(Member peer, BlockId block) {
    return executors.get(peer).crashed ? null : executors.get(peer).memory.get(block);
  }

  /** As a real node does, it refuses a container that the master has lost. */
  void store(Member writer, BlockId block, Provenance value) {
    requireMember(writer);
    disks.get(writer.node()).putIfAbsent(block, value);
    if (block instanceof BlockId.ShuffleData output) {
      committed.add(new StoredOutput(writer.node(), output));
    }
  }

  void requireMember(Member caller) {
    if (!isMember(caller)) {
      throw new StatusException(Status.FENCED, caller.container());
    }
  }

  boolean isStored(BlockGroup group) {
    return lineage.get(group.id()).stored;
  }

  ShuffleLocations locations(BlockGroup shuffle) {
    return EncodedLocations.decode(
        ByteString.copyFrom(master.locateShuffle(shuffle.id())).toByteArray());
  }

  @Override
  public Optional<Ended> await(Duration time) {
    do {
      assertThat(++steps)
          .as(
              () ->
                  "the job ends. Running: "
                      + running
                      + ", hung: "
                      + hung
                      + ", executors: "
                      + executors())
          .isLessThan(MAX_STEPS);
      if (strikes(20)) {
        injectFault();
      }
      retireReplaced();
      network.later(() -> heartbeat(pick(executors.values())));
      for (int events = 0; events < 3 && network.step(); events++) {
        invariants.check();
      }
    } while (network.random.nextInt(3) == 0);
    Optional<Ended> next = Optional.ofNullable(ended.poll());
    next.ifPresent(
        end -> {
          running.remove(end.launch());
          if (!cancelled.remove(end.launch())) {
            invariants.ended(end);
          }
        });
    return next;
  }

  private void retireReplaced() {
    for (Member member : master.members()) {
      if (replaced.contains(member)
          && running.stream()
              .allMatch(
                  launch -> !launch.executor().equals(member) || cancelled.contains(launch))) {
        lose(member);
      }
    }
    for (Launch launch : List.copyOf(hung)) {
      if (!isMember(launch.executor())) {
        hung.remove(launch);
        answer(launch, Optional.empty());
      }
    }
  }

  private void injectFault() {
    SimulatedExecutor victim = pick(executors.values());
    Address node = victim.member.node();
    switch (network.random.nextInt(5)) {
      case 0 -> crash(victim);
      // These two keep running, and keep sending.
      case 1 -> lose(victim.member);
      case 2 -> loseNode(node);
      case 3 -> {
        disks.remove(node);
        executors.values().stream()
            .filter(executor -> executor.member.node().equals(node))
            .forEach(this::crash);
        network.later(() -> network.later(() -> loseNode(node)));
      }
      default ->
          disks
              .getOrDefault(node, new HashMap<>())
              .keySet()
              .removeIf(block -> network.random.nextBoolean());
    }
  }

  private void crash(SimulatedExecutor executor) {
    executor.crashed = true;
    network.later(() -> lose(executor.member));
  }

  private void lose(Member member) {
    if (master.lose(member.container()).isPresent()) {
      network.later(
          () -> {
            List<Address> usable =
                disks.keySet().stream().filter(node -> !excluded.contains(node)).toList();
            startExecutor(
                usable.isEmpty() || network.random.nextBoolean() ? startNode() : pick(usable));
          });
    }
  }

  private void loseNode(Address node) {
    master.loseNode(node);
    master.members().stream().filter(member -> member.node().equals(node)).forEach(this::lose);
  }

  private Address startNode() {
    Address node = new Address("host" + hosts++, 7347);
    disks.put(node, new LinkedHashMap<>());
    return node;
  }

  private void startExecutor(Address node) {
    if (master.isLost(node)) {
      disks.get(node).clear();
      master.reviveNode(node);
    }
    int number = executors.size();
    Member member =
        new Member("executor" + number, new Address(node.host(), number), node, 1 + number % 2);
    executors.put(member, new SimulatedExecutor(this, member));
    master.register(member, "");
  }

  private void heartbeat(SimulatedExecutor executor) {
    try {
      if (!executor.crashed) {
        executor.heartbeat();
        assertThat(isMember(executor.member)).as("a lost executor is refused").isTrue();
      }
    } catch (StatusException e) {
      assertThat(e.status()).isIn(Status.UNAVAILABLE, Status.FENCED);
    }
  }

  @Override
  public boolean launch(Launch launch) {
    if (!executors().contains(launch.executor())) {
      return false;
    }
    invariants.launching(launch);
    running.add(launch);
    // A task gets no third attempt while two run, so the second must not hang.
    if (!launch.task().getSpeculative() && strikes(60)) {
      hung.add(launch);
    } else {
      after(
          slowly(),
          () -> {
            Optional<TaskOutcome> outcome = execute(launch);
            after(slowly(), () -> answer(launch, outcome));
          });
    }
    return true;
  }

  /** Returns the steps that a part of a task takes. */
  private int slowly() {
    return network.random.nextInt(20) == 0 ? network.random.nextInt(40) : 0;
  }

  private void after(int pause, Runnable event) {
    long due = steps + pause;
    network.later(
        new Runnable() {
          @Override
          public void run() {
            if (steps < due) {
              network.later(this);
            } else {
              event.run();
            }
          }
        });
  }

  /** Returns nothing if the executor cannot answer. */
  private Optional<TaskOutcome> execute(Launch launch) {
    SimulatedExecutor executor = executors.get(launch.executor());
    if (executor.crashed) {
      return Optional.empty();
    } else if (cancelled.contains(launch) || launch.executor().node().equals(badNode)) {
      return Optional.of(
          TaskOutcome.newBuilder().setFailure(TaskFailure.getDefaultInstance()).build());
    }
    RunTask task = launch.task();
    StagePlan stage = stages.get(task.getStage().toStringUtf8());
    TaskOutcome.Builder outcome = TaskOutcome.newBuilder();
    try {
      Provenance result = executor.run(stage, task);
      results.add(result);
      TaskSuccess.Builder success =
          TaskSuccess.newBuilder()
              .setResult(ByteString.copyFromUtf8(Integer.toString(results.size() - 1)))
              .setResultDigest(result.toWire());
      for (LineageNode shuffle : stage.shuffles()) {
        success
            .addOutputDigests(result.toWire())
            .addMapOutputs(
                MapOutput.newBuilder()
                    .setShuffle(shuffle.group.id())
                    .setMap(task.getPartition())
                    .setAttempt(task.getAttempt()));
      }
      outcome.setSuccess(success);
    } catch (SimulatedExecutor.Lost e) {
      outcome.setFailure(
          TaskFailure.newBuilder().setLost(e.group.toWire()).setStackTrace(e.getMessage()));
    } catch (StatusException e) {
      assertThat(e.status()).as(e.getMessage()).isEqualTo(Status.FENCED);
      return Optional.empty();
    }
    return Optional.of(outcome.build());
  }

  private void answer(Launch launch, Optional<TaskOutcome> outcome) {
    if (outcome.isPresent() && isMember(launch.executor())) {
      ended.add(new Ended(launch, outcome.get(), Source.TASK));
    } else {
      lose(launch.executor());
      ended.add(
          new Ended(
              launch,
              TaskOutcome.newBuilder().setFailure(TaskFailure.getDefaultInstance()).build(),
              Source.DEATH));
    }
  }

  @Override
  public void remove(BlockGroup group) {
    for (Member member : master.members()) {
      if (executors.get(member).crashed) {
        lose(member);
      } else {
        executors.get(member).remove(group);
      }
    }
    for (Address node : master.nodes()) {
      if (disks.containsKey(node)) {
        disks.get(node).keySet().removeIf(group::contains);
      } else {
        loseNode(node);
      }
    }
    master.forget(group);
    removed.add(group);
    invariants.check();
  }

  @Override
  public void discard(StoredOutput output) {
    disks.getOrDefault(output.node(), new HashMap<>()).remove(output.block());
  }

  @Override
  public void cancel(Launch launch) {
    cancelled.add(launch);
    invariants.cancelled(launch);
    // Half of those that hang do not notice.
    if (network.random.nextBoolean() && hung.remove(launch)) {
      network.later(() -> answer(launch, execute(launch)));
    }
  }

  @Override
  public void awaitCancelled() {
    // A task here does all its work in one event, unless it has been cancelled by then.
  }

  @Override
  public boolean hasSeveralNodes() {
    return true;
  }

  @Override
  public boolean addSpare(Address node) {
    network.later(() -> startExecutor(startNode()));
    return true;
  }

  @Override
  public void replace(Member executor, String reason) {
    if (replaced.add(executor)
        && hung.stream().anyMatch(launch -> launch.executor().equals(executor))) {
      addSpare(executor.node());
    }
  }

  @Override
  public void exclude(Address node, String reason) {
    invariants.excluding(node);
    excluded.add(node);
    master.members().stream()
        .filter(member -> member.node().equals(node))
        .forEach(member -> replace(member, reason));
  }

  @Override
  public List<Member> executors() {
    return master.members().stream().filter(member -> !replaced.contains(member)).toList();
  }

  @Override
  public long nanoTime() {
    return MILLISECONDS.toNanos(50 * steps);
  }

  @Override
  public void prefer(Map<String, Integer> tasksByHost) {}

  @Override
  public void want(int tasks) {}

  @Override
  public void tasksDone(String stage, int done, int tasks, Duration elapsed) {}

  @Override
  public void notice(String text) {
    changes += text.contains("other records") ? 1 : 0;
    if (text.contains("made again")) {
      invariants.startsAnew();
    }
  }

  private boolean isMember(Member member) {
    return master.members().contains(member);
  }

  private <T> T pick(Collection<T> choices) {
    return List.copyOf(choices).get(network.random.nextInt(choices.size()));
  }
}
