package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.SteppedWork;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.spark.wire.ClientFrame;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The requests of one admitted connection. A frame cannot be interrupted, so they are answered in
 * order, as many in one write as fit. Only a fetch that finds no stream is overtaken, since the
 * requests behind it are what frees one.
 *
 * <p>An executor registers on a new connection. If that is the first request, the {@link Registrar}
 * answers it in place of a step, and steps do nothing until it has.
 */
final class SparkConnection extends SteppedWork implements FlowControl.Calls {
  /** A request's object and its place in the queue. */
  private static final int REQUEST_OVERHEAD_BYTES = 64;

  /**
   * Outlasts a pause for garbage collection: each hang-up costs a fetch one of its three retries.
   */
  private static final Duration LEAST_PATIENCE = Duration.ofSeconds(10);

  private final boolean encrypted;
  private final Answers answers;
  private final Queue<ClientFrame> arrived = new ConcurrentLinkedQueue<>();
  private final Registrar registrar;
  private volatile boolean registering;
  private volatile boolean closed;
  private volatile boolean owesAnswers;
  private volatile boolean awaitsStream;
  private volatile boolean holdsStreams;
  private volatile long lastSent = System.nanoTime();

  // Touched only by the running step, or by the registrar before the first.
  private final Deque<ClientFrame> deferred = new ArrayDeque<>();
  private @Nullable ClientFrame registration;
  private Reply.@Nullable Source current;
  private long currentFootprint;
  private long consumed;
  private long deferredFootprint;
  private int streamsAtLastTry;
  private boolean broken;

  SparkConnection(
      FlowControl link, SparkRegistry registry, Registrar registrar, boolean encrypted) {
    super(link);
    this.registrar = registrar;
    this.encrypted = encrypted;
    answers = new Answers(link, registry);
  }

  /** Returns the last handler of the pipeline. {@code gathered} tells what those before it hold. */
  ChannelHandler handler(IntSupplier gathered) {
    return new SimpleChannelInboundHandler<ClientFrame>() {
      private boolean first = true;

      @Override
      protected void channelRead0(ChannelHandlerContext context, ClientFrame request) {
        link.addBacklog(footprintOf(request));
        if (first && Rpcs.isRegistration(request)) {
          startToRegister(request);
        } else {
          arrived.add(request);
        }
        first = false;
      }

      @Override
      public void channelReadComplete(ChannelHandlerContext context) {
        link.heard(gathered.getAsInt());
        if (!arrived.isEmpty()) {
          wake();
        }
      }

      @Override
      public void channelInactive(ChannelHandlerContext context) {
        closed = true;
        wake();
      }

      @Override
      public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        link.broke(cause);
      }
    };
  }

  private void startToRegister(ClientFrame request) {
    registering = true;
    if (!registrar.offer(() -> register(request))) {
      registering = false;
      link.consumed(footprintOf(request));
      link.broke(new StatusException(Status.BUSY, "Too many executors are waiting to register"));
    }
  }

  private void register(ClientFrame request) {
    try {
      if (closed) {
        link.consumed(footprintOf(request));
      } else {
        registration = request;
        serve();
      }
    } catch (RuntimeException | Error e) {
      link.broke(e);
    }
    registering = false;
    // A step that came meanwhile has left its work undone.
    if (closed || current != null || !arrived.isEmpty()) {
      wake();
    }
  }

  private static long footprintOf(ClientFrame request) {
    return (long) REQUEST_OVERHEAD_BYTES + request.bytes();
  }

  @Override
  protected String application() {
    return answers.application();
  }

  @Override
  public void wakeAll() {
    wake();
  }

  @Override
  public Duration leastPatience() {
    return LEAST_PATIENCE;
  }

  /** A stream cannot be ended alone: the failure of its next block would be final. */
  @Override
  public boolean shedStalled(long now, long patience) {
    boolean working = registering || isScheduled();
    if (link.isWriting()) {
      lastSent = now;
    }
    if (holdsStreams && !working && !owesAnswers && now - lastSent >= patience) {
      link.hangUp();
    } else if (awaitsStream) {
      wake();
    }
    return working || awaitsStream;
  }

  @Override
  protected void runStep() {
    if (registering) {
      return;
    }
    if (closed) {
      abandon();
    } else {
      serve();
    }
  }

  private void serve() {
    long deferredBefore = deferredFootprint;
    streamsAtLastTry = Integer.MAX_VALUE;
    if (!broken && link.hasRoomToSend()) {
      sendBatch();
    }
    if (deferredFootprint != deferredBefore) {
      link.setAside(deferredFootprint);
    }
    link.consumed(consumed);
    consumed = 0;
    owesAnswers = current != null || !arrived.isEmpty();
    awaitsStream = !deferred.isEmpty();
    holdsStreams = answers.streamCount() > 0;
  }

  private void sendBatch() {
    Batch batch = link.newBareBatch(!encrypted);
    try {
      fill(batch);
    } catch (IOException | RuntimeException | Error e) {
      link.failed(StatusException.of(e));
      broken = true;
    }
    link.send(batch);
    if (broken) {
      link.hangUp();
    }
  }

  private void fill(Batch batch) throws IOException {
    do {
      Reply.Source reply = current != null ? current : next();
      current = reply;
      if (reply == null) {
        return;
      }
      lastSent = System.nanoTime();
      if (!reply.fill(batch)) {
        finishCurrent();
      }
    } while (batch.room() > 0 && !batch.isOverdue());
    wake();
  }

  private Reply.@Nullable Source next() {
    if (registering) {
      ClientFrame request = registration;
      registration = null;
      return request == null ? null : begin(request);
    }
    // Those that wait come first: in each step, and whenever a stream has ended.
    if (!deferred.isEmpty() && answers.streamCount() < streamsAtLastTry) {
      ClientFrame oldest = deferred.remove();
      deferredFootprint -= footprintOf(oldest);
      Reply.Source reply = begin(oldest);
      if (reply != null) {
        streamsAtLastTry = Integer.MAX_VALUE;
        return reply;
      }
      deferred.addFirst(oldest);
      deferredFootprint += footprintOf(oldest);
      streamsAtLastTry = answers.streamCount();
    }
    for (ClientFrame request; (request = arrived.poll()) != null; ) {
      Reply.Source reply = begin(request);
      if (reply != null) {
        return reply;
      }
      deferred.add(request);
      deferredFootprint += footprintOf(request);
    }
    return null;
  }

  private Reply.@Nullable Source begin(ClientFrame request) {
    // Set first, since a request that throws has been consumed too.
    currentFootprint = footprintOf(request);
    Reply.Source reply = answers.to(request);
    if (reply == null) {
      currentFootprint = 0;
    }
    return reply;
  }

  private void finishCurrent() throws IOException {
    consumed += currentFootprint;
    currentFootprint = 0;
    Reply.Source finished = current;
    current = null;
    if (finished != null) {
      finished.close();
    }
  }

  @Override
  protected void abandon() {
    markEnded();
    try (answers) {
      finishCurrent();
    } catch (IOException | RuntimeException | Error e) {
      link.failed(StatusException.of(e));
    }
    link.consumed(
        consumed
            + deferredFootprint
            + arrived.stream().mapToLong(SparkConnection::footprintOf).sum());
  }
}
