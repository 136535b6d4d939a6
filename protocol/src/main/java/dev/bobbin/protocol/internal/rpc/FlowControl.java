package dev.bobbin.protocol.internal.rpc;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.wire.Status;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.util.ReferenceCounted;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One connection's place in a server, whichever protocol it speaks: its slots, its back-pressure
 * and its deadlines.
 *
 * <p>Work pauses while the connection's share of buffers waits to be sent. Reading from the socket
 * pauses while as much waits for a worker. Both clear by themselves, since workers never wait for
 * the caller and a client always drains its socket. A caller that is silent loses its connection.
 */
public final class FlowControl {
  /** A message's buffer, promise and place in the queue. */
  public static final int MESSAGE_OVERHEAD_BYTES = 256;

  private static final int HANDSHAKE_READ_BYTES = 2 << 10;
  private static final int MAX_SET_ASIDE_BYTES = 1 << 20;

  /** A congested network is slow to take bytes, which is not the caller's doing. */
  private static final int PATIENCE_WITH_NETWORK = 3;

  /** What a connection has under way. It is called on the event loop. */
  public interface Calls {
    /** There may be room to send again. */
    void wakeAll();

    /** Ends what has waited this long for the caller, and returns whether the server owes work. */
    boolean shedStalled(long now, long patience);

    /** Returns how long the caller may stall even while the server is short of something. */
    default Duration leastPatience() {
      return Duration.ZERO;
    }
  }

  private final Channel channel;
  private final ServerUsage capacity;
  private final FairScheduler workers;
  private final Runnable onAdmission;
  private final ReadBuffers reads = new ReadBuffers(HANDSHAKE_READ_BYTES);
  private final AtomicLong unsent = new AtomicLong();
  private final AtomicBoolean awaitsRoom = new AtomicBoolean();
  private volatile @Nullable Identity caller;

  // Confined to the event loop.
  private Future<?> timer;
  private @Nullable Calls calls;
  private long backlog;
  private long setAside;
  private long gathered;
  private int writing;
  private long lastActive = System.nanoTime();

  FlowControl(
      Channel channel,
      Duration handshakeTime,
      ServerUsage capacity,
      FairScheduler workers,
      Runnable onAdmission) {
    this.channel = channel;
    this.capacity = capacity;
    this.workers = workers;
    this.onAdmission = onAdmission;
    channel.config().setRecvByteBufAllocator(reads);
    timer = channel.eventLoop().schedule(this::hangUp, handshakeTime.toMillis(), MILLISECONDS);
    channel
        .closeFuture()
        .addListener(
            closed -> {
              timer.cancel(false);
              setGathered(0);
            });
  }

  public Channel channel() {
    return channel;
  }

  public Traffic traffic() {
    return capacity.traffic;
  }

  /** Returns who has authenticated, if anyone has. */
  public @Nullable Identity caller() {
    return caller;
  }

  /**
   * Call this before a last look at the caller's rights, so that whoever revokes them later finds
   * this connection.
   */
  public void identify(Identity authenticated) {
    caller = authenticated;
  }

  /**
   * Returns whose share the connection takes. Callers who need not authenticate have one between
   * them.
   */
  String application() {
    Identity known = caller;
    return known == null ? "" : known.application();
  }

  /** Ends the handshake, or throws {@link Status#BUSY}. */
  public void admit(Calls admitted) {
    String application = application();
    capacity.admit(application);
    calls = admitted;
    timer.cancel(false);
    Runnable watch = Threads.guarded("watch", channel.eventLoop(), () -> watch(admitted));
    timer = channel.eventLoop().scheduleWithFixedDelay(watch, 1, 1, SECONDS);
    channel
        .closeFuture()
        .addListener(
            closed -> {
              timer.cancel(false);
              capacity.connections.giveBack(application, 1);
            });
    reads.limitTo(capacity::share);
    onAdmission.run();
  }

  /** Returns what gives the stream's slots back, or null if there are none to be had. */
  public @Nullable Runnable openStream(String application, int requestBytes) {
    int slots = capacity.openStream(application, requestBytes);
    return slots == 0 ? null : () -> capacity.streams.giveBack(application, slots);
  }

  /** Notes, on the event loop, that received bytes wait for a worker. */
  public void addBacklog(long bytes) {
    backlog += bytes;
    account(bytes, backlog);
    channel.config().setAutoRead(backlog - setAside < capacity.share());
  }

  /**
   * Notes how much of the backlog waits for later requests, and so must not keep those from being
   * read.
   */
  public void setAside(long bytes) {
    channel
        .eventLoop()
        .execute(
            () -> {
              setAside = Math.min(bytes, MAX_SET_ASIDE_BYTES);
              addBacklog(0);
            });
  }

  /** Returns, on the event loop, whether the socket has yet to take something. */
  public boolean isWriting() {
    return writing > 0;
  }

  /** Notes that workers are done with this many received bytes. */
  public void consumed(long bytes) {
    if (bytes > 0) {
      channel.eventLoop().execute(() -> addBacklog(-bytes));
    }
  }

  /** Notes, on the event loop, that the caller was heard, and what its unfinished message holds. */
  public void heard(long gatheredBytes) {
    if (writing == 0) {
      lastActive = System.nanoTime();
    }
    setGathered(channel.isActive() ? gatheredBytes : 0);
  }

  private void setGathered(long bytes) {
    long more = bytes - gathered;
    gathered = bytes;
    account(more, bytes);
  }

  /**
   * Hangs up if the server has run out of buffers and this connection holds more than a share can
   * explain.
   */
  private void account(long bytes, long holding) {
    if (!capacity.buffer(bytes) && holding > 4 * ServerUsage.MIN_SHARE_BYTES) {
      hangUp();
    }
  }

  private void watch(Calls admitted) {
    long patience = capacity.patience(admitted.leastPatience());
    long now = System.nanoTime();
    if (admitted.shedStalled(now, patience) && writing == 0) {
      lastActive = now;
    } else if (now - lastActive
        >= (writing > 0
            ? PATIENCE_WITH_NETWORK * patience
            : gathered > 0 ? patience : capacity.patienceWithIdle())) {
      hangUp();
    }
  }

  public void hangUp() {
    Transport.hangUp(channel);
  }

  /** Counts and logs a failure. */
  public void failed(StatusException failure) {
    Identity known = caller;
    capacity.traffic.failed(
        known != null ? known : String.valueOf(channel.remoteAddress()), failure);
  }

  /** Ends the connection for what its pipeline has thrown. */
  public void broke(Throwable cause) {
    StatusException failure = StatusException.of(cause);
    // A reset is how a killed container says goodbye.
    if (failure.status() != Status.IO_ERROR) {
      failed(failure);
    }
    hangUp();
  }

  /** Returns false if the server has closed. */
  boolean schedule(String application, FairScheduler.Steps steps) {
    return workers.submit(application, steps);
  }

  Batch newBatch(int call, int limit, boolean zeroCopy) {
    return new Batch(channel.alloc(), true, call, limit, capacity.share(), zeroCopy);
  }

  /** Returns a batch whose bytes go out as they are, for a protocol with frames of its own. */
  public Batch newBareBatch(boolean zeroCopy) {
    return new Batch(
        channel.alloc(), false, Packet.NO_CALL, Batch.MAX_BYTES, capacity.share(), zeroCopy);
  }

  /** If there is none, the calls are woken when there may be. */
  public boolean hasRoomToSend() {
    if (unsent.get() < capacity.share()) {
      return true;
    }
    awaitsRoom.set(true);
    return unsent.get() < capacity.share();
  }

  public void send(Batch batch) {
    capacity.traffic.sent(batch.size(), batch.blocks());
    if (batch.size() > 0) {
      write(batch.packets(), batch.footprint(), () -> {});
    } else {
      // A first read that fails leaves a buffer.
      batch.packets().forEach(ReferenceCounted::release);
    }
  }

  /** Writes packets with nothing between them. */
  @SuppressWarnings("FutureReturnValueIgnored") // The last write fails if an earlier one does.
  void write(List<ReferenceCounted> packets, long footprint, Runnable afterwards) {
    account(footprint, unsent.addAndGet(footprint));
    channel
        .eventLoop()
        .execute(
            () -> {
              if (writing++ == 0) {
                lastActive = System.nanoTime();
              }
              ChannelFuture last = channel.newSucceededFuture();
              for (ReferenceCounted packet : packets) {
                last = channel.write(packet).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
              }
              last.addListener(
                  done -> {
                    afterwards.run();
                    written(footprint);
                  });
              channel.flush();
            });
  }

  private void written(long footprint) {
    writing--;
    lastActive = System.nanoTime();
    capacity.buffer(-footprint);
    if (unsent.addAndGet(-footprint) < capacity.share() && awaitsRoom.getAndSet(false)) {
      requireNonNull(calls).wakeAll();
    }
  }
}
