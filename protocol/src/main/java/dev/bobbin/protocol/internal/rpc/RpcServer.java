package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.Limits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.wire.Status;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens on a port, authenticates each connection, and runs its calls on worker threads. */
public final class RpcServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RpcServer.class);

  /** The bounds of a server. Calls and buffers are bounded per connection. */
  public record Bounds(int workerThreads, int connections, int messageBytes) {
    /** For a server that only its own application can use. */
    public static Bounds inContainer(int workerThreads) {
      return new Bounds(workerThreads, 1 << 16, Limits.MAX_MESSAGE_BYTES);
    }
  }

  private final Set<Channel> connections = ConcurrentHashMap.newKeySet();
  private final ThreadPoolExecutor workers;
  private final Channel listener;

  public RpcServer(
      Transport transport,
      String name,
      InetSocketAddress address,
      Bounds bounds,
      Gatekeeper gatekeeper) {
    // A call is queued at most once at a time, so the bounds on calls also bound this queue.
    workers = Threads.pool(name, bounds.workerThreads());
    ChannelInitializer<Channel> accept =
        new ChannelInitializer<>() {
          @Override
          protected void initChannel(Channel channel) {
            connections.add(channel);
            channel.closeFuture().addListener(closed -> connections.remove(channel));
            if (connections.size() > bounds.connections()) {
              LOG.warn(
                  "Refused {}: {} connections are open",
                  channel.remoteAddress(),
                  bounds.connections());
              Packet.hangUp(channel);
              return;
            }
            PacketDecoder decoder = new PacketDecoder();
            channel
                .pipeline()
                .addLast(
                    decoder,
                    new ServerHandshake(
                        gatekeeper,
                        session -> {
                          decoder.authenticated(bounds.messageBytes());
                          return new ServerConnection(channel, session, workers);
                        }));
          }
        };
    ChannelFuture bound =
        transport.server().childHandler(accept).bind(address).awaitUninterruptibly();
    if (!bound.isSuccess()) {
      workers.shutdown();
      throw new StatusException(
          Status.IO_ERROR,
          "Cannot listen on " + address + ": " + bound.cause().getMessage(),
          bound.cause());
    }
    listener = bound.channel();
  }

  public int port() {
    return ((InetSocketAddress) listener.localAddress()).getPort();
  }

  /** Starts to close the connections of these callers, which ends their calls. Never blocks. */
  public void disconnect(Predicate<Identity> callers) {
    connectionsOf(callers).forEach(Packet::hangUp);
  }

  /** Returns whether any of these callers is connected. */
  public boolean isConnected(Predicate<Identity> callers) {
    return connectionsOf(callers).findAny().isPresent();
  }

  private Stream<Channel> connectionsOf(Predicate<Identity> callers) {
    return connections.stream()
        .filter(
            channel -> {
              Identity caller = channel.attr(ServerHandshake.CALLER).get();
              return caller != null && callers.test(caller);
            });
  }

  @Override
  public void close() {
    listener.close().awaitUninterruptibly();
    for (Channel channel : List.copyOf(connections)) {
      channel.close().awaitUninterruptibly();
      // The pipeline hears of the close in a later task, and queues the calls' clean-up then.
      channel.eventLoop().submit(() -> {}).awaitUninterruptibly();
    }
    Threads.drain(workers);
  }
}
