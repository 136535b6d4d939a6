package dev.bobbin.job.internal.follow;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.ByteString;
import dev.bobbin.job.internal.schedule.Progress;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.JobEnd;
import dev.bobbin.protocol.internal.wire.JobEvent;
import dev.bobbin.protocol.internal.wire.JobEvents;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.StageProgress;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Queues the driver's progress and output for the command line, until that acknowledges them.
 *
 * <p>The backlog is bounded. When it is full, printing blocks for as long as the follower is
 * connected, and progress is dropped. Once the follower has been disconnected for the timeout, or
 * if there never is one, printed bytes go to the container's standard output.
 */
public final class EventLog implements Session, Progress {
  private static final Logger LOG = LoggerFactory.getLogger(EventLog.class);
  private static final int MAX_BACKLOG_BYTES = 1 << 20;
  private static final int EVENT_OVERHEAD_BYTES = 64;
  private static final Duration POLL_TIMEOUT = Duration.ofMillis(500);
  private static final Duration PROGRESS_INTERVAL = Duration.ofMillis(100);

  /** FOLLOWED becomes ENDED at the job's end. Either becomes DETACHED on the timeout. */
  private enum State {
    FOLLOWED,
    ENDED,
    DETACHED
  }

  private final BooleanSupplier connected;
  private final LongSupplier nanoClock;
  private final Duration timeout;
  private final PrintStream fallback;

  @GuardedBy("this")
  private final Deque<JobEvent> backlog = new ArrayDeque<>();

  @GuardedBy("this")
  private long firstEvent;

  @GuardedBy("this")
  private long backlogBytes;

  @GuardedBy("this")
  private long lastSeen;

  @GuardedBy("this")
  private long lastProgress;

  @GuardedBy("this")
  private State state;

  @GuardedBy("this")
  private CompletableFuture<Response.Builder> poll =
      CompletableFuture.completedFuture(Response.newBuilder());

  public EventLog(
      boolean followed,
      BooleanSupplier connected,
      Duration timeout,
      PrintStream fallback,
      LongSupplier nanoClock) {
    state = followed ? State.FOLLOWED : State.DETACHED;
    this.connected = connected;
    this.timeout = timeout;
    this.fallback = fallback;
    this.nanoClock = nanoClock;
    lastSeen = nanoClock.getAsLong();
    lastProgress = lastSeen;
  }

  @Override
  public synchronized Reply serve(Request request) {
    if (!request.hasFollowJob()) {
      throw Session.unsupported(request);
    } else if (state == State.DETACHED) {
      throw StatusException.fenced(
          "The job is no longer being followed; what it prints is in the ApplicationMaster's log");
    }
    lastSeen = nanoClock.getAsLong();
    for (; firstEvent < request.getFollowJob().getNextEvent() && !backlog.isEmpty(); firstEvent++) {
      backlogBytes -= sizeOf(backlog.removeFirst());
    }
    notifyAll();
    poll =
        new CompletableFuture<Response.Builder>()
            .completeOnTimeout(Response.newBuilder(), POLL_TIMEOUT.toMillis(), MILLISECONDS);
    if (state == State.ENDED || !backlog.isEmpty()) {
      answer();
    }
    return new Reply.Answer(poll);
  }

  @Override
  public synchronized void tasksDone(String stage, int done, int tasks, Duration elapsed) {
    long now = nanoClock.getAsLong();
    if (done == tasks) {
      LOG.info("'{}' ran {} tasks in {} ms", stage, tasks, elapsed.toMillis());
    } else if (done > 0 && now - lastProgress < PROGRESS_INTERVAL.toNanos()) {
      return;
    }
    lastProgress = now;
    StageProgress.Builder progress = StageProgress.newBuilder().setStage(stage);
    progress.setDone(done).setTasks(tasks).setMillis(elapsed.toMillis());
    addIfRoom(JobEvent.newBuilder().setProgress(progress));
  }

  @Override
  public synchronized void notice(String text) {
    LOG.warn("{}", text);
    addIfRoom(JobEvent.newBuilder().setNotice(text));
  }

  public synchronized void print(byte[] bytes) {
    for (int offset = 0; offset < bytes.length; offset += MAX_BACKLOG_BYTES) {
      int length = Math.min(MAX_BACKLOG_BYTES, bytes.length - offset);
      awaitBacklogBelow(MAX_BACKLOG_BYTES);
      if (state != State.DETACHED) {
        add(JobEvent.newBuilder().setPrinted(ByteString.copyFrom(bytes, offset, length)));
      } else {
        fallback.write(bytes, offset, length);
      }
    }
  }

  /** Waits until the follower has acknowledged all events so far, or has timed out. */
  public synchronized void flush() {
    awaitBacklogBelow(1);
  }

  /** Sends the job's outcome, and waits until the follower has acknowledged it or has timed out. */
  public synchronized void end(Follower.End end) {
    if (state != State.DETACHED) {
      state = State.ENDED;
      JobEnd.Builder outcome = JobEnd.newBuilder().setFailure(end.failure());
      outcome.putAllCounters(end.counters()).addAllAdvice(end.advice()).setPage(end.page());
      add(JobEvent.newBuilder().setEnd(outcome));
      awaitBacklogBelow(1);
    }
    fallback.flush();
  }

  @GuardedBy("this")
  private void awaitBacklogBelow(long bytes) {
    while (state != State.DETACHED && backlogBytes >= bytes) {
      if (connected.getAsBoolean()) {
        lastSeen = nanoClock.getAsLong();
      } else if (nanoClock.getAsLong() - lastSeen >= timeout.toNanos()) {
        LOG.warn(
            "The command line has been away for {} s; printing to standard output",
            timeout.toSeconds());
        state = State.DETACHED;
        backlog.forEach(event -> fallback.writeBytes(event.getPrinted().toByteArray()));
        backlog.clear();
        return;
      }
      try {
        wait(POLL_TIMEOUT.toMillis());
      } catch (InterruptedException e) {
        throw StatusException.interrupted(e);
      }
    }
  }

  @GuardedBy("this")
  private void addIfRoom(JobEvent.Builder event) {
    // The follower stops at the end, so it would never acknowledge an event after that.
    if (state == State.FOLLOWED && backlogBytes < MAX_BACKLOG_BYTES) {
      add(event);
    }
  }

  @GuardedBy("this")
  private void add(JobEvent.Builder event) {
    backlog.add(event.build());
    backlogBytes += sizeOf(backlog.getLast());
    answer();
  }

  @GuardedBy("this")
  private void answer() {
    if (!poll.isDone()) {
      poll.complete(
          Response.newBuilder().setJobEvents(JobEvents.newBuilder().addAllEvents(backlog)));
    }
  }

  private static int sizeOf(JobEvent event) {
    return event.getSerializedSize() + EVENT_OVERHEAD_BYTES;
  }
}
