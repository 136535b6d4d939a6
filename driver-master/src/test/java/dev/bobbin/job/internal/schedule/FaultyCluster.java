package dev.bobbin.job.internal.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.bobbin.block.BlockId;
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
 * cuts off.
 */
final class FaultyCluster implements Cluster, Progress {
  static final int MAX_FAULTS = 8;
  private static final int MAX_STEPS = 50_000;

  final MasterState master = new MasterState(this::nanoTime);
  final FaultyNetwork network;
  final List<Data> data = new ArrayList<>();
  final Map<String, StagePlan> stages = new HashMap<>();
  final Map<Member, SimulatedExecutor> executors = new LinkedHashMap<>();

  /** What tasks have returned; an outcome carries its index here. */
  final List<Provenance> results = new ArrayList<>();

  final Set<StoredOutput> committed = new HashSet<>();
  final List<Launch> running = new ArrayList<>();

  /** A node that is missing here is down. */
  private final Map<Address, Map<BlockId, Provenance>> disks = new LinkedHashMap<>();

  private final Queue<Ended> ended = new ArrayDeque<>();
  private final Invariants invariants = new Invariants(this);
  private int faultsLeft;
  private int hosts;
  private long steps;

  FaultyCluster(Random random, int faults) {
    network = new FaultyNetwork(random);
    faultsLeft = faults;
    for (int node = 0; node < 3; node++) {
      startExecutor(startNode());
    }
    startExecutor(pick(disks.keySet()));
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
    if (!isMember(writer)) {
      throw new StatusException(Status.FENCED, writer.container());
    }
    disks.get(writer.node()).putIfAbsent(block, value);
    if (block instanceof BlockId.ShuffleData output) {
      committed.add(new StoredOutput(writer.node(), output));
    }
  }

  boolean isStored(BlockGroup group) {
    return data.get(group.id()).stored;
  }

  ShuffleLocations locations(BlockGroup shuffle) {
    return EncodedLocations.decode(
        ByteString.copyFrom(master.locateShuffle(shuffle.id())).toByteArray());
  }

  @Override
  public Optional<Ended> await(Duration time) {
    do {
      assertThat(++steps).as("the job ends").isLessThan(MAX_STEPS);
      if (strikes(20)) {
        injectFault();
      }
      network.later(() -> heartbeat(pick(executors.values())));
      for (int events = 0; events < 3 && network.step(); events++) {
        invariants.check();
      }
    } while (network.random.nextInt(3) == 0);
    Optional<Ended> next = Optional.ofNullable(ended.poll());
    next.ifPresent(end -> running.remove(end.launch()));
    return next;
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
          () ->
              startExecutor(
                  disks.isEmpty() || network.random.nextBoolean()
                      ? startNode()
                      : pick(disks.keySet())));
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
    if (!isMember(launch.executor())) {
      return false;
    }
    running.add(launch);
    network.later(
        () -> {
          Optional<TaskOutcome> outcome = execute(launch);
          network.later(() -> answer(launch, outcome));
        });
    return true;
  }

  /** Returns nothing if the executor cannot answer. */
  private Optional<TaskOutcome> execute(Launch launch) {
    SimulatedExecutor executor = executors.get(launch.executor());
    if (executor.crashed) {
      return Optional.empty();
    }
    RunTask task = launch.task();
    StagePlan stage = stages.get(task.getStage().toStringUtf8());
    TaskOutcome.Builder outcome = TaskOutcome.newBuilder();
    try {
      results.add(executor.run(stage, task));
      TaskSuccess.Builder success =
          TaskSuccess.newBuilder()
              .setResult(ByteString.copyFromUtf8(Integer.toString(results.size() - 1)));
      for (Data shuffle : stage.writes) {
        success.addMapOutputs(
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
      ended.add(new Ended(launch, outcome.get(), false));
    } else {
      lose(launch.executor());
      ended.add(
          new Ended(
              launch,
              TaskOutcome.newBuilder().setFailure(TaskFailure.getDefaultInstance()).build(),
              false));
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
    invariants.check();
  }

  @Override
  public void discard(StoredOutput output) {
    disks.getOrDefault(output.node(), new HashMap<>()).remove(output.block());
  }

  @Override
  public void cancelAll() {
    // The only rounds that end early are those that fail the test.
  }

  @Override
  public List<Member> executors() {
    return master.members();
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
  public void notice(String text) {}

  private boolean isMember(Member member) {
    return master.members().contains(member);
  }

  private <T> T pick(Collection<T> choices) {
    return List.copyOf(choices).get(network.random.nextInt(choices.size()));
  }
}
