package dev.bobbin.executor.internal.task;

import dev.bobbin.executor.internal.ContainerStorage;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the driver's tasks, each on a thread of its own, and answers with what became of them. */
public final class TaskRunner implements Session {
  private static final Logger LOG = LoggerFactory.getLogger(TaskRunner.class);

  private final ContainerStorage storage;
  private final Configuration conf;
  private final TextFormat text;
  private final ExecutorService threads;

  public TaskRunner(ContainerStorage storage, Configuration conf, int slots) {
    this.storage = storage;
    this.conf = conf;
    text = new TextFormat(conf);
    // The driver sends no more tasks than there are slots.
    threads = Threads.pool("task", slots);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Interrupting the task cannot fail.
  public Reply serve(Request request) {
    if (!request.hasRunTask()) {
      throw Session.unsupported(request);
    }
    CompletableFuture<Response.Builder> response = new CompletableFuture<>();
    Future<?> running =
        threads.submit(
            () ->
                response.complete(Response.newBuilder().setTaskOutcome(run(request.getRunTask()))));
    response.whenComplete(
        (outcome, cancelled) -> {
          if (cancelled != null) {
            running.cancel(true);
          }
        });
    return new Reply.Answer(response);
  }

  private TaskOutcome run(RunTask request) {
    storage.reporter().sawEpoch(request.getEpoch());
    TaskOutcome.Builder outcome = TaskOutcome.newBuilder();
    try {
      try (TaskAttempt attempt =
          new TaskAttempt(
              storage,
              conf,
              text,
              StageCode.deserialize(request.getStage()),
              request.getPartition(),
              request.getAttempt())) {
        outcome.setSuccess(attempt.run());
      } finally {
        // The next stage must find this task's blocks.
        storage.reporter().heartbeat();
      }
    } catch (Throwable e) {
      LOG.warn("Task {} failed", request.getPartition(), e);
      TaskFailure.Builder failure = TaskFailure.newBuilder().setStackTrace(StackTraces.of(e));
      Losses.behind(e).ifPresent(lost -> failure.setLost(lost.toWire()));
      outcome.setFailure(failure);
    }
    return outcome.build();
  }
}
