package dev.bobbin.master.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.ReportDrain;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Makes the calls that copy data from node to node, and tells draining nodes what is left. */
@SuppressWarnings("FutureReturnValueIgnored") // Each outcome goes to the state, or is sent again.
final class Mover implements AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(100);
  private static final Duration REPORT_INTERVAL = Duration.ofSeconds(1);

  /** For the calls that move no data. */
  private static final Duration SHORT_TIMEOUT = Duration.ofSeconds(15);

  /** Covers a wait in the source's queue, its turn, and its own waits for the target. */
  private static final Duration COPY_TIMEOUT = Duration.ofMinutes(2);

  private final MasterState state;
  private final RpcClient client;
  private final Duration nodeTimeout;
  private final ScheduledExecutorService thread =
      new ScheduledThreadPoolExecutor(
          1, Threads.named("mover"), new ThreadPoolExecutor.DiscardPolicy());
  private final Runnable step = Threads.guarded("mover", thread, this::makeCalls);

  Mover(MasterState state, RpcClient client, Duration nodeTimeout) {
    this.state = state;
    this.client = client;
    this.nodeTimeout = nodeTimeout;
    thread.scheduleWithFixedDelay(step, TICK.toMillis(), TICK.toMillis(), MILLISECONDS);
    Runnable reports = Threads.guarded("mover", thread, this::report);
    thread.scheduleWithFixedDelay(reports, 0, REPORT_INTERVAL.toMillis(), MILLISECONDS);
  }

  /** Makes the calls that are due without waiting for the next tick. */
  void wake() {
    thread.execute(step);
  }

  private void makeCalls() {
    for (CopyCall call : state.takeCopyCalls()) {
      Duration timeout = call.request.hasCopyBlocks() ? COPY_TIMEOUT : SHORT_TIMEOUT;
      send(call.node, call.request.toBuilder(), timeout)
          .whenCompleteAsync((answer, failure) -> ended(call, answer, failure), thread);
    }
  }

  private void ended(CopyCall call, Response answer, @Nullable Throwable failure) {
    if (failure == null) {
      state.copyCallAnswered(call, answer);
    } else if (failure instanceof TimeoutException) {
      String message = "No answer from " + call.node;
      state.copyCallFailed(
          call, new StatusException(Status.DEADLINE_EXCEEDED, message), nodeTimeout);
    } else {
      state.copyCallFailed(call, StatusException.of(failure), nodeTimeout);
    }
    step.run();
  }

  private void report() {
    for (NodeId node : state.drainingNodes()) {
      ReportDrain left = state.drainOf(node);
      send(node, Request.newBuilder().setReportDrain(left), SHORT_TIMEOUT);
    }
  }

  private CompletableFuture<Response> send(NodeId node, Request.Builder request, Duration timeout) {
    return client.send(node.address(), request).orTimeout(timeout.toMillis(), MILLISECONDS);
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
