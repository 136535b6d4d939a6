package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.job.internal.schedule.Cluster.Launch;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.CancelTask;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Retire;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.time.Duration;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the calls that start and cancel tasks, and that retire executors. An executor whose call
 * fails is fenced, so that its task can store nothing more. No method may be called under a lock.
 */
final class TaskDispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(TaskDispatcher.class);

  /** How long an executor has to confirm a cancellation before it is fenced. */
  private static final Duration CANCEL_TIMEOUT = Duration.ofSeconds(15);

  private final RpcClient client;
  private final Consumer<ExecutorId> fence;
  private final Duration retireTimeout;
  private final Queue<CompletableFuture<?>> cancellations = new ConcurrentLinkedQueue<>();

  TaskDispatcher(RpcClient client, Consumer<ExecutorId> fence, Duration retireTimeout) {
    this.client = client;
    this.fence = fence;
    this.retireTimeout = retireTimeout;
  }

  /** Starts a task. The result is empty if the call has failed. */
  CompletableFuture<Optional<TaskOutcome>> run(Launch launch) {
    Member executor = launch.executor();
    return fenceOnFailure(executor, send(executor, Request.newBuilder().setRunTask(launch.task())))
        .thenApply(answer -> answer.map(Response::getTaskOutcome));
  }

  void cancel(Launch launch) {
    CancelTask.Builder cancel = CancelTask.newBuilder().setLaunch(launch.number());
    CompletableFuture<Response> call =
        send(launch.executor(), Request.newBuilder().setCancelTask(cancel));
    cancellations.add(
        fenceOnFailure(launch.executor(), call.orTimeout(CANCEL_TIMEOUT.toMillis(), MILLISECONDS)));
  }

  /** Has an executor save its cached blocks to its node, and then fences it. */
  @SuppressWarnings("FutureReturnValueIgnored") // What could not be saved is computed again.
  void retire(Member executor, boolean allLevels) {
    LOG.info("Releasing {}, which is idle", executor.id());
    send(executor, Request.newBuilder().setRetire(Retire.newBuilder().setAllLevels(allLevels)))
        .orTimeout(retireTimeout.toMillis(), MILLISECONDS)
        .whenComplete((response, failure) -> fence.accept(executor.id()));
  }

  private CompletableFuture<Response> send(Member executor, Request.Builder request) {
    return client.send(executor.address(), request);
  }

  private CompletableFuture<Optional<Response>> fenceOnFailure(
      Member executor, CompletableFuture<Response> call) {
    return call.thenApply(Optional::of)
        .exceptionally(
            failure -> {
              LOG.info("A call to {} has failed: {}", executor.id(), failure.toString());
              fence.accept(executor.id());
              return Optional.empty();
            });
  }

  void awaitCancelled() {
    for (CompletableFuture<?> call; (call = cancellations.poll()) != null; ) {
      call.join();
    }
  }
}
