package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.MessageLite;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Cancel;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** The calls that a client has open on one authenticated connection. */
final class ClientConnection extends ChannelInboundHandlerAdapter {
  private record Call(
      CompletableFuture<Response> response, Consumer<ByteBuf> data, Runnable afterData) {
    void fail(Status status, String message) {
      response.completeExceptionally(new StatusException(status, message));
    }
  }

  private final Channel channel;
  private final Address server;
  private final Runnable onClose;
  private final Map<Integer, Call> calls = new ConcurrentHashMap<>();
  private final AtomicInteger lastId = new AtomicInteger();

  /** The calls that received data in this round of reads. Confined to the event loop. */
  private final List<Call> callsWithData = new ArrayList<>();

  private volatile String closeReason = "the connection closed";

  ClientConnection(Channel channel, Address server, Runnable onClose) {
    this.channel = channel;
    this.server = server;
    this.onClose = onClose;
  }

  /**
   * Sends a request, and returns the call's id. If anyone else completes {@code response} first,
   * the server is told to stop.
   *
   * @param data takes ownership of each buffer that arrives, on the event loop
   * @param afterData runs once the socket has no more data for now, so that a reader is woken once
   *     for many buffers
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The clean-up cannot fail.
  int start(
      Request request,
      CompletableFuture<Response> response,
      Consumer<ByteBuf> data,
      Runnable afterData) {
    int id = lastId.incrementAndGet();
    Call call = new Call(response, data, afterData);
    if (calls.size() >= ServerConnection.MAX_CALLS) {
      call.fail(
          Status.BUSY, ServerConnection.MAX_CALLS + " calls to " + server + " are open already");
      return id;
    }
    calls.put(id, call);
    if (channel.isActive()) {
      send(Packet.Type.REQUEST, id, request);
    } else {
      failAll();
    }
    response.whenComplete(
        (result, failure) -> {
          if (calls.remove(id) != null) {
            send(Packet.Type.CANCEL, id, Cancel.getDefaultInstance());
          }
        });
    return id;
  }

  void send(Packet.Type type, int call, MessageLite message) {
    if (channel.isActive()) {
      Packet.send(channel, type, call, message);
    }
  }

  Channel channel() {
    return channel;
  }

  Address server() {
    return server;
  }

  void close() {
    Transport.disconnect(channel);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object packet) throws IOException {
    if (packet instanceof Packet.Data data) {
      Call call = calls.get(data.call());
      if (call == null) {
        data.bytes().release();
      } else {
        call.data().accept(data.bytes());
        if (!callsWithData.contains(call)) {
          callsWithData.add(call);
        }
      }
      return;
    }
    Packet.Message message = (Packet.Message) packet;
    Response response = Response.parseFrom(message.payloadOf(Packet.Type.RESPONSE));
    Call call = calls.remove(message.call());
    if (call != null && response.getStatus() == Status.OK) {
      call.response().complete(response);
    } else if (call != null) {
      call.fail(response.getStatus(), response.getError() + " (at " + server + ")");
    }
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    callsWithData.forEach(call -> call.afterData().run());
    callsWithData.clear();
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    failAll();
  }

  private void failAll() {
    onClose.run();
    for (Integer id : List.copyOf(calls.keySet())) {
      Call call = calls.remove(id);
      if (call != null) {
        call.fail(Status.UNAVAILABLE, "No answer from " + server + ": " + closeReason);
      }
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    closeReason = String.valueOf(StatusException.of(cause).getMessage());
    close();
  }

  /** Waits for a result. A timeout or an interrupt cancels it. */
  static <T> T await(Future<T> result, Address server, Duration timeout) {
    try {
      return result.get(timeout.toMillis(), MILLISECONDS);
    } catch (ExecutionException e) {
      // Throw a new exception, so that the stack trace is the caller's and not the event loop's.
      StatusException failure = StatusException.of(e);
      throw new StatusException(
          failure.status(), String.valueOf(failure.getMessage()), failure.getCause());
    } catch (TimeoutException e) {
      result.cancel(false);
      throw timedOut(server, timeout);
    } catch (InterruptedException e) {
      result.cancel(false);
      throw StatusException.interrupted(e);
    }
  }

  static StatusException timedOut(Address server, Duration timeout) {
    return new StatusException(
        Status.DEADLINE_EXCEEDED, "No answer from " + server + " in " + timeout.toSeconds() + " s");
  }
}
