package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.wire.Credit;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The calls of one authenticated connection, and its back-pressure.
 *
 * <p>Calls pause while the connection's share of buffers waits to be sent. Reading from the socket
 * pauses while as much waits for a worker. Both clear by themselves, since workers never wait for
 * the caller and a client always drains its socket. A caller that stalls loses its call, and one
 * that is silent its connection.
 */
final class ServerConnection extends ChannelInboundHandlerAdapter {

  static final int MAX_CALLS = 1024;

  /** A message's buffer, promise and place in the queue. */
  private static final int MESSAGE_OVERHEAD_BYTES = 256;

  private static final int SMALL_SLICE_BYTES = 4 << 10;

  /** A congested network is slow to take bytes, which is not the caller's doing. */
  private static final int PATIENCE_WITH_NETWORK = 3;

  private final Channel channel;
  private final PacketDecoder decoder;
  private final Identity caller;
  private final Session session;
  private final FairScheduler workers;
  private final Capacity capacity;
  private final boolean encrypted;
  private final AtomicLong unsent = new AtomicLong();
  private final AtomicBoolean awaitsRoom = new AtomicBoolean();

  // Confined to the event loop.
  private final Map<Integer, ServerCall> calls = new HashMap<>();
  private final Future<?> watch;
  private long backlog;
  private long gathered;
  private int writing;
  private long lastActive = System.nanoTime();

  ServerConnection(
      Channel channel,
      PacketDecoder decoder,
      Identity caller,
      Session session,
      FairScheduler workers,
      Capacity capacity) {
    this.channel = channel;
    this.decoder = decoder;
    this.caller = caller;
    this.session = session;
    this.workers = workers;
    this.capacity = capacity;
    encrypted = channel.pipeline().get(SslHandler.class) != null;
    watch = channel.eventLoop().scheduleWithFixedDelay(this::shedStalled, 1, 1, SECONDS);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object received) throws IOException {
    Packet packet = (Packet) received;
    // A packet for no call crossed that call's response on the wire.
    ServerCall call = calls.get(packet.call());
    if (packet instanceof Packet.Data data) {
      if (call == null) {
        data.bytes().release();
      } else {
        ByteBuf bytes = compact(data.bytes());
        addBacklog(footprintOf(bytes));
        call.receive(bytes);
      }
      return;
    }
    Packet.Message message = (Packet.Message) packet;
    if (message.type() == Packet.Type.REQUEST && call == null) {
      start(message);
      return;
    }
    Consumer<ServerCall> action =
        switch (message.type()) {
          case CREDIT -> {
            int bytes = Credit.parseFrom(message.payload()).getBytes();
            yield target -> target.addCredit(bytes);
          }
          case UPLOAD_END -> {
            UploadEnd end = UploadEnd.parseFrom(message.payload());
            yield target -> target.endUpload(end);
          }
          case CANCEL -> ServerCall::cancel;
          default -> throw message.unexpected();
        };
    if (call != null) {
      action.accept(call);
    }
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    if (writing == 0) {
      lastActive = System.nanoTime();
    }
    setGathered(channel.isActive() ? decoder.gatheredBytes() : 0);
  }

  private void start(Packet.Message message) {
    if (calls.size() >= 2 * MAX_CALLS) {
      // Clients keep to MAX_CALLS; the slack is for calls that they have just cancelled.
      throw new StatusException(Status.BUSY, "More than " + MAX_CALLS + " calls at once");
    }
    int slots = capacity.openStream(caller, message.payload().size());
    if (slots == 0) {
      respond(
          message.call(),
          List.of(),
          0,
          responseTo(new StatusException(Status.BUSY, "The server is at its bound of streams")));
      return;
    }
    ServerCall call =
        new ServerCall(this, message, () -> capacity.streams.giveBack(caller.application(), slots));
    calls.put(message.call(), call);
    addBacklog(message.payload().size());
    call.wake();
  }

  /** A small slice would keep the whole buffer that it was read into. */
  private static ByteBuf compact(ByteBuf slice) {
    if (slice.readableBytes() >= SMALL_SLICE_BYTES) {
      return slice;
    }
    ByteBuf copy = Unpooled.wrappedBuffer(ByteBufUtil.getBytes(slice));
    slice.release();
    return copy;
  }

  /** Returns what received bytes count for until a worker is done with them. */
  static long footprintOf(ByteBuf received) {
    return (long) received.readableBytes() + MESSAGE_OVERHEAD_BYTES;
  }

  private void addBacklog(long bytes) {
    backlog += bytes;
    account(bytes, backlog);
    channel.config().setAutoRead(backlog < capacity.share());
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
    if (!capacity.buffer(bytes) && holding > 4 * Capacity.MIN_SHARE_BYTES) {
      Transport.hangUp(channel);
    }
  }

  private void shedStalled() {
    long patience = capacity.patience();
    long now = System.nanoTime();
    boolean working = false;
    for (ServerCall call : calls.values()) {
      working |= call.isScheduled();
      call.shedIfStalled(now, patience);
    }
    if (working && writing == 0) {
      lastActive = now;
    } else if (now - lastActive
        >= (writing > 0
            ? PATIENCE_WITH_NETWORK * patience
            : gathered > 0 ? patience : capacity.patienceWithIdle())) {

      Transport.hangUp(channel);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    watch.cancel(false);
    setGathered(0);
    calls.values().forEach(ServerCall::cancel);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    StatusException failure = StatusException.of(cause);
    // A reset is how a killed container says goodbye.
    if (failure.status() != Status.IO_ERROR) {
      failed(failure);
    }
    Transport.hangUp(channel);
  }

  // What follows is called by workers.

  Session session() {
    return session;
  }

  Traffic traffic() {
    return capacity.traffic;
  }

  private void failed(StatusException failure) {
    capacity.traffic.failed(caller, failure);
  }

  /** Takes note of a failure, and returns what tells the caller of it. */
  Response.Builder responseTo(StatusException failure) {
    failed(failure);
    return Response.newBuilder()
        .setStatus(failure.status())
        .setError(String.valueOf(failure.getMessage()));
  }

  /** Returns false if the server has closed. */
  boolean schedule(ServerCall call) {
    return workers.submit(caller.application(), call);
  }

  Batch newBatch(int call, int limit) {
    return new Batch(channel.alloc(), call, limit, capacity.share(), !encrypted);
  }

  /** If there is none, every call is woken when there may be. */
  boolean hasRoomToSend() {
    if (unsent.get() < capacity.share()) {
      return true;
    }
    awaitsRoom.set(true);
    return unsent.get() < capacity.share();
  }

  /** Notes that workers are done with this many received bytes. */
  void consumed(long bytes) {
    if (bytes > 0) {
      channel.eventLoop().execute(() -> addBacklog(-bytes));
    }
  }

  void send(Batch batch) {
    write(batch.packets(), batch.footprint(), () -> {});
  }

  /**
   * Ends a call, which counts against the bound on calls until its last packet is on the socket.
   */
  void respond(
      int call, List<ReferenceCounted> data, long footprint, Response.@Nullable Builder response) {
    List<ReferenceCounted> packets = new ArrayList<>(data);
    if (response != null) {
      ByteBuf message = Packet.encode(Packet.Type.RESPONSE, call, response.build());
      packets.add(message);
      footprint += message.readableBytes() + MESSAGE_OVERHEAD_BYTES;
    }
    write(packets, footprint, () -> calls.remove(call));
  }

  /** Writes packets with nothing between them. */
  @SuppressWarnings("FutureReturnValueIgnored") // The last write fails if an earlier one does.
  private void write(List<ReferenceCounted> packets, long footprint, Runnable afterwards) {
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
      calls.values().forEach(ServerCall::wake);
    }
  }
}
