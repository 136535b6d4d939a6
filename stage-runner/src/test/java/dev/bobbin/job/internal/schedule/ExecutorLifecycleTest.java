package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.Cluster.Source;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ExecutorLifecycleTest implements ExecutorLifecycle.Allocator, Progress {
  private static final Duration IDLE = Duration.ofMinutes(1);
  private static final Member EXECUTOR =
      new Member(
          new ExecutorId("one"), new Address("host", 1), new NodeId(new Address("host", 7347)), 2);
  private static final Launch LAUNCH =
      new Launch(EXECUTOR, RunTask.newBuilder().setLaunch(1).build());
  private static final TaskOutcome OUTCOME = TaskOutcome.getDefaultInstance();

  private final List<String> commands = new ArrayList<>();
  private final List<String> notices = new ArrayList<>();
  private long now;
  private final ExecutorLifecycle lifecycle = new ExecutorLifecycle(this, this, IDLE, () -> now);

  @BeforeEach
  void register() {
    lifecycle.registered(EXECUTOR);
  }

  @Test
  void anExecutorRetiresWhenItHasBeenIdleSinceItsLastTaskAndIsNotReplaced() {
    lifecycle.launch(LAUNCH);
    assertThat(tickAfter(IDLE)).isEmpty();
    lifecycle.answered(LAUNCH, OUTCOME);
    assertThat(tickAfter(IDLE.minusNanos(1))).isEmpty();
    assertThat(tickAfter(Duration.ofNanos(1))).containsExactly(EXECUTOR);
    assertThat(lifecycle.launch(LAUNCH)).isFalse();
    assertThat(tickAfter(IDLE)).isEmpty();
    assertThat(commands).as("it is still saving its blocks").isEmpty();
    lifecycle.fenced(EXECUTOR.id(), false);
    assertThat(commands).containsExactly("release");
    assertThat(notices).isEmpty();
  }

  @Test
  void anExecutorOnADecommissioningNodeFinishesItsTaskAndIsReplaced() {
    lifecycle.launch(LAUNCH);
    lifecycle.decommission(EXECUTOR.node());
    assertThat(lifecycle.active()).isEmpty();
    assertThat(tickAfter(IDLE)).isEmpty();
    assertThat(lifecycle.answered(LAUNCH, OUTCOME)).isTrue();
    assertThat(lifecycle.tick(member -> false)).containsExactly(EXECUTOR);
    lifecycle.fenced(EXECUTOR.id(), false);
    assertThat(commands).containsExactly("replace");
    assertThat(notices).singleElement().asString().contains("decommissioning");
  }

  @Test
  void aCancelledTaskDoesNotKeepAnExecutorThatIsReplaced() {
    lifecycle.launch(LAUNCH);
    lifecycle.replace(EXECUTOR.id(), "it hangs");
    lifecycle.replace(EXECUTOR.id(), "it hangs");
    assertThat(commands).containsExactly("spare");
    assertThat(lifecycle.cancel(LAUNCH)).isTrue();
    assertThat(lifecycle.tick(member -> false)).containsExactly(EXECUTOR);
    lifecycle.fenced(EXECUTOR.id(), false);
    lifecycle.callFailed(LAUNCH);
    assertThat(lifecycle.takeEndedLaunch().map(Ended::source)).contains(Source.WITHDRAWAL);
  }

  @Test
  void aFailedCallWaitsForYarnToSayThatItsExecutorWasPreempted() {
    lifecycle.launch(LAUNCH);
    lifecycle.fenced(EXECUTOR.id(), false);
    lifecycle.callFailed(LAUNCH);
    assertThat(lifecycle.hasEndedLaunch()).isFalse();
    lifecycle.exited(EXECUTOR.id(), new ExecutorEnd("preempted", "", true));
    assertThat(lifecycle.takeEndedLaunch().map(Ended::source)).contains(Source.WITHDRAWAL);
    tickAfter(IDLE);
    assertThat(commands).containsExactly("replace");
    assertThat(lifecycle.hasEndedLaunch()).isFalse();
  }

  @Test
  void aFailedCallCountsAgainstItsTaskIfYarnSaysNothing() {
    lifecycle.launch(LAUNCH);
    now += IDLE.toNanos();
    lifecycle.fenced(EXECUTOR.id(), false);
    lifecycle.callFailed(LAUNCH);
    tickAfter(ExecutorLifecycle.DIAGNOSIS_TIMEOUT.minusNanos(1));
    assertThat(lifecycle.hasEndedLaunch()).isFalse();
    tickAfter(Duration.ofNanos(1));
    assertThat(lifecycle.takeEndedLaunch().map(Ended::source)).contains(Source.DEATH);
    assertThat(notices).containsExactly("Executor one stopped answering");
  }

  @Test
  void theLossOfANodeEndsItsExecutorAtOnceAndBlamesNoTask() {
    lifecycle.launch(LAUNCH);
    lifecycle.fenced(EXECUTOR.id(), true);
    assertThat(commands).containsExactly("replace");
    assertThat(lifecycle.cancel(LAUNCH)).as("there is nobody to call").isFalse();
    lifecycle.callFailed(LAUNCH);
    assertThat(lifecycle.takeEndedLaunch().map(Ended::source)).contains(Source.WITHDRAWAL);
  }

  private List<Member> tickAfter(Duration time) {
    now += time.toNanos();
    return lifecycle.tick(member -> false);
  }

  @Override
  public boolean addSpare() {
    return commands.add("spare");
  }

  @Override
  public void release(ExecutorId executor, boolean replace) {
    commands.add(replace ? "replace" : "release");
  }

  @Override
  public void tasksDone(String stage, int done, int tasks, Duration elapsed) {}

  @Override
  public void notice(String text) {
    notices.add(text);
  }
}
