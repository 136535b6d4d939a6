package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.job.internal.schedule.Cluster.Ended;
import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.job.internal.schedule.Cluster.Source;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.protocol.internal.wire.CancelTask;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The calls that start and cancel tasks on executors. It takes no lock but its own. */
final class TaskCalls {
  private static final Logger LOG = LoggerFactory.getLogger(TaskCalls.class);

  /** How long an executor has to confirm a cancellation, before it is given up. */
  private static final Duration CANCEL_TIMEOUT = Duration.ofSeconds(15);

  private final MasterServer master;
  private final Queue<CompletableFuture<?>> cancellations = new ConcurrentLinkedQueue<>();

  TaskCalls(MasterServer master) {
    this.master = master;
  }

  /** If the call fails the executor is given up, and the launch ends with {@code executorEnd}. */
  CompletableFuture<Ended> run(
      Launch launch, CompletableFuture<ExecutorEnd> executorEnd, BooleanSupplier cancelled) {
    String container = launch.executor().container();
    return master
        .client()
        .send(launch.executor().address(), Request.newBuilder().setRunTask(launch.task()))
        .thenApply(
            response -> {
              TaskOutcome outcome = response.getTaskOutcome();
              if (outcome.hasFailure() && !cancelled.getAsBoolean()) {
                master
                    .journal()
                    .taskFailed(
                        container,
                        launch.task().getPartition(),
                        outcome.getFailure().getStackTrace());
              }
              return new Ended(launch, outcome, Source.TASK);
            })
        .exceptionallyCompose(
            problem -> {
              LOG.info("The call of a task on {} has failed: {}", container, problem.toString());
              master.lose(container);
              return executorEnd.thenApply(
                  end ->
                      new Ended(
                          launch,
                          TaskOutcome.newBuilder()
                              .setFailure(TaskFailure.newBuilder().setStackTrace(end.text()))
                              .build(),
                          end.blameless() ? Source.WITHDRAWAL : Source.DEATH));
            });
  }

  void cancel(Launch launch) {
    cancellations.add(
        master
            .client()
            .send(
                launch.executor().address(),
                Request.newBuilder()
                    .setCancelTask(CancelTask.newBuilder().setLaunch(launch.task().getLaunch())))
            .orTimeout(CANCEL_TIMEOUT.toMillis(), MILLISECONDS)
            .handle(
                (response, problem) -> {
                  if (problem != null) {
                    // Once it is fenced, the attempt can store nothing either.
                    master.lose(launch.executor().container());
                  }
                  return launch;
                }));
  }

  void awaitCancelled() {
    for (CompletableFuture<?> call; (call = cancellations.poll()) != null; ) {
      call.join();
    }
  }
}
