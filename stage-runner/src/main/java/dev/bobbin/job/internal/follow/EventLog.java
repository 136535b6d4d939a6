package dev.bobbin.job.internal.follow;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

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
import dev.bobbin.protocol.internal.wire.Status;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the driver has to tell the command line, kept until that acknowledges it.
 *
 * <p>The backlog is bounded. Printing waits for a follower that is slow, for as long as it is
 * connected; progress is dropped instead. Once the follower has been away for too long, or if there
 * never is one, printed bytes go to the container's standard output.
 */
public final class EventLog implements Session, Progress {
  private static final Logger LOG = LoggerFactory.getLogger(EventLog.class);
  private static final int MAX_BACKLOG_BYTES = 1 << 20;
  private static final int EVENT_OVERHEAD_BYTES = 64;
  private static final Duration POLL = Duration.ofMillis(500);
  private static final Duration PROGRESS_PAUSE = Duration.ofMillis(100);

  private final BooleanSupplier connected;
  private final Duration patience;
  private final PrintStream fallback;
  private final Deque<JobEvent> backlog = new ArrayDeque<>();
  private long firstEvent;
  private long backlogBytes;
  private long lastSeen = System.nanoTime();
  private long lastProgress = lastSeen;
  private boolean followed;
  private boolean ended;
  private CompletableFuture<Response.Builder> poll =
      CompletableFuture.completedFuture(Response.newBuilder());

  public EventLog(
      boolean followed, BooleanSupplier connected, Duration patience, PrintStream fallback) {
    this.followed = followed;
    this.connected = connected;
    this.patience = patience;
    this.fallback = fallback;
  }

  @Override
  public synchronized Reply serve(Request request) {
    if (!request.hasFollowJob()) {
      throw Session.unsupported(request);
    } else if (!followed) {
      throw new StatusException(
          Status.FENCED,
          "The job is no longer being followed; what it prints is in the ApplicationMaster's log");
    }
    lastSeen = System.nanoTime();
    for (; firstEvent < request.getFollowJob().getNextEvent() && !backlog.isEmpty(); firstEvent++) {
      backlogBytes -= sizeOf(backlog.removeFirst());
    }
    notifyAll();
    poll =
        new CompletableFuture<Response.Builder>()
            .completeOnTimeout(Response.newBuilder(), POLL.toMillis(), MILLISECONDS);
    if (ended || !backlog.isEmpty()) {
      answer();
    }
    return new Reply.Answer(poll);
  }

  @Override
  public synchronized void tasksDone(String stage, int done, int tasks, Duration elapsed) {
    long now = System.nanoTime();
    if (done == tasks) {
      LOG.info("'{}' ran {} tasks in {} ms", stage, tasks, elapsed.toMillis());
    } else if (done > 0 && now - lastProgress < PROGRESS_PAUSE.toNanos()) {
      return;
    }
    lastProgress = now;
    addIfRoom(
        JobEvent.newBuilder()
            .setProgress(
                StageProgress.newBuilder()
                    .setStage(stage)
                    .setDone(done)
                    .setTasks(tasks)
                    .setMillis(elapsed.toMillis())));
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
      if (followed) {
        add(JobEvent.newBuilder().setPrinted(ByteString.copyFrom(bytes, offset, length)));
      } else {
        fallback.write(bytes, offset, length);
      }
    }
  }

  /** Returns once the follower has all that was printed so far, or is gone. */
  public synchronized void flush() {
    awaitBacklogBelow(1);
  }

  /** Returns once the follower has heard everything, or is gone. */
  public synchronized void end(Follower.End end) {
    ended = true;
    if (followed) {
      add(
          JobEvent.newBuilder()
              .setEnd(
                  JobEnd.newBuilder()
                      .setFailure(end.failure())
                      .putAllCounters(end.counters())
                      .addAllAdvice(end.advice())
                      .setPage(end.page())));
      awaitBacklogBelow(1);
    }
    fallback.flush();
  }

  private void awaitBacklogBelow(long bytes) {
    while (followed && backlogBytes >= bytes) {
      if (connected.getAsBoolean()) {
        lastSeen = System.nanoTime();
      } else if (System.nanoTime() - lastSeen >= patience.toNanos()) {
        LOG.warn(
            "The command line has been away for {} s; printing to standard output",
            patience.toSeconds());
        followed = false;
        backlog.forEach(event -> fallback.writeBytes(event.getPrinted().toByteArray()));
        backlog.clear();
        return;
      }
      try {
        wait(POLL.toMillis());
      } catch (InterruptedException e) {
        throw StatusException.interrupted(e);
      }
    }
  }

  private void addIfRoom(JobEvent.Builder event) {
    // The follower stops at the end, so it would never acknowledge an event after that.
    if (followed && !ended && backlogBytes < MAX_BACKLOG_BYTES) {
      add(event);
    }
  }

  private void add(JobEvent.Builder event) {
    backlog.add(event.build());
    backlogBytes += sizeOf(backlog.getLast());
    answer();
  }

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
