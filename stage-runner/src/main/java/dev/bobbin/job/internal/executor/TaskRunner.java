package dev.bobbin.job.internal.executor;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskFailure;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the driver's tasks, each on its own thread, and answers with their outcomes. */
final class TaskRunner implements Session {
  private static final Logger LOG = LoggerFactory.getLogger(TaskRunner.class);

  private static final int MAX_EARLY_CANCELLATIONS = 1024;

  private final TaskStorage storage;
  private final BlockReporter reporter;
  private final Configuration conf;
  private final TextFormat text;
  private final ExecutorService threads;

  @GuardedBy("this")
  private final Map<Long, Cancellation> running = new HashMap<>();

  /** Launches that were cancelled while not running: a cancellation may overtake its task. */
  @GuardedBy("this")
  private final Set<Long> cancelledEarly = new LinkedHashSet<>();

  TaskRunner(TaskStorage storage, BlockReporter reporter, Configuration conf, int slots) {
    this.storage = storage;
    this.reporter = reporter;
    this.conf = conf;
    text = new TextFormat(conf);
    // The driver sends no more tasks than there are slots.
    threads = Threads.pool("task", slots);
  }

  @Override
  public Reply serve(Request request) {
    return new Reply.Answer(
        switch (request.getBodyCase()) {
          case RUN_TASK -> start(request.getRunTask());
          case CANCEL_TASK ->
              cancel(request.getCancelTask().getLaunch())
                  .thenApply(stopped -> Response.newBuilder());
          default -> throw Session.unsupported(request);
        });
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Neither cancelling nor removing can fail.
  private synchronized CompletableFuture<Response.Builder> start(RunTask request) {
    Cancellation cancellation = new Cancellation();
    running.put(request.getLaunch(), cancellation);
    if (cancelledEarly.remove(request.getLaunch())) {
      cancellation.cancel();
    }
    CompletableFuture<Response.Builder> response =
        CompletableFuture.supplyAsync(
            () -> Response.newBuilder().setTaskOutcome(run(request, cancellation)), threads);
    response.whenComplete(
        (outcome, failure) -> {
          // The response is cancelled when the connection to the driver ends.
          if (failure != null) {
            cancellation.cancel();
          }
          remove(request.getLaunch());
        });
    return response;
  }

  private synchronized void remove(long launch) {
    running.remove(launch);
  }

  private synchronized CompletableFuture<?> cancel(long launch) {
    Cancellation cancellation = running.get(launch);
    if (cancellation != null) {
      return cancellation.cancel();
    }
    cancelledEarly.add(launch);
    if (cancelledEarly.size() > MAX_EARLY_CANCELLATIONS) {
      cancelledEarly.remove(cancelledEarly.iterator().next());
    }
    return CompletableFuture.completedFuture(launch);
  }

  private TaskOutcome run(RunTask request, Cancellation cancellation) {
    reporter.sawEpoch(request.getEpoch());
    TaskOutcome.Builder outcome = TaskOutcome.newBuilder();
    try {
      cancellation.start();
      try (TaskAttempt attempt = new TaskAttempt(storage, conf, text, request, cancellation)) {
        outcome.setSuccess(attempt.run());
      } finally {
        cancellation.finish();
        // Report before answering, so that the next stage finds this task's blocks.
        reporter.heartbeat();
      }
    } catch (Throwable e) {
      if (cancellation.isCancelled()) {
        LOG.info("Task {} was cancelled", request.getPartition());
      } else {
        LOG.warn("Task {} failed", request.getPartition(), e);
      }
      TaskFailure.Builder failure = TaskFailure.newBuilder().setStackTrace(StackTraces.of(e));
      Losses.behind(e).ifPresent(lost -> failure.setLost(lost.toWire()));
      outcome.setFailure(failure);
    }
    return outcome.build();
  }
}
