package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Credit;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The calls of one authenticated connection, and its back-pressure.
 *
 * <p>Downloads pause while too much waits to be sent. Reading from the socket pauses while too much
 * waits for a worker, or while the caller leaves its responses unread. Both clear by themselves,
 * since workers never wait for the caller and a client always drains its socket.
 */
final class ServerConnection extends ChannelInboundHandlerAdapter {
  private static final Logger LOG = LoggerFactory.getLogger(ServerConnection.class);

  static final int MAX_CALLS = 1024;
  private static final long MAX_UNSENT_BYTES = 512 << 10;
  private static final long MAX_BACKLOG_BYTES = 512 << 10;

  private final Channel channel;
  private final Session session;
  private final ThreadPoolExecutor workers;
  private final AtomicLong unsent = new AtomicLong();

  // Confined to the event loop.
  private final Map<Integer, ServerCall> calls = new HashMap<>();
  private long backlog;

  ServerConnection(Channel channel, Session session, ThreadPoolExecutor workers) {
    this.channel = channel;
    this.session = session;
    this.workers = workers;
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
        addBacklog(data.bytes().readableBytes());
        call.receive(data.bytes());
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

  private void start(Packet.Message message) {
    if (calls.size() >= 2 * MAX_CALLS) {
      // Clients keep to MAX_CALLS; the slack is for calls that they have just cancelled.
      throw new StatusException(Status.BUSY, "More than " + MAX_CALLS + " calls at once");
    }
    ServerCall call = new ServerCall(this, message);
    calls.put(message.call(), call);
    addBacklog(message.payload().size());
    call.wake();
  }

  private void addBacklog(long bytes) {
    backlog += bytes;
    channel.config().setAutoRead(backlog < MAX_BACKLOG_BYTES);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    calls.values().forEach(ServerCall::cancel);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    StatusException failure = StatusException.of(cause);
    // A reset is how a killed container says goodbye.
    if (failure.status() != Status.IO_ERROR) {
      LOG.warn(
          "Closing the connection of {}: {}",
          channel.attr(ServerHandshake.CALLER).get(),
          failure.getMessage());
    }
    Packet.hangUp(channel);
  }

  // What follows is called by workers.

  Session session() {
    return session;
  }

  Executor workers() {
    return workers;
  }

  boolean noCallIsWaiting() {
    return workers.getQueue().isEmpty();
  }

  Batch newBatch(int call, int limit) {
    return new Batch(channel.alloc(), call, limit);
  }

  boolean hasRoomToSend() {
    return unsent.get() < MAX_UNSENT_BYTES;
  }

  /** Notes that workers are done with this many received bytes. */
  void consumed(long bytes) {
    if (bytes > 0) {
      channel.eventLoop().execute(() -> addBacklog(-bytes));
    }
  }

  /**
   * Writes packets with nothing between them. A call that ends counts against the bound on calls
   * until its last packet is on the socket.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The last write fails if an earlier one does.
  void send(int call, List<ReferenceCounted> packets, int bytes, boolean endsCall) {
    unsent.addAndGet(bytes);
    channel
        .eventLoop()
        .execute(
            () -> {
              ChannelFuture last = channel.newSucceededFuture();
              for (ReferenceCounted packet : packets) {
                last = channel.write(packet).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
              }
              last.addListener(
                  written -> {
                    if (endsCall) {
                      calls.remove(call);
                    }
                    if (unsent.getAndAdd(-bytes) >= MAX_UNSENT_BYTES) {
                      calls.values().forEach(ServerCall::wake);
                    }
                  });
              channel.flush();
            });
  }
}
