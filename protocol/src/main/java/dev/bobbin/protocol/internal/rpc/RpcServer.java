package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.auth.Identity;
import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.hadoop.security.ssl.SSLFactory;
import org.jspecify.annotations.Nullable;

/** Listens on a port, authenticates each connection, and runs its calls on worker threads. */
public final class RpcServer implements AutoCloseable {
  /** Past this, the connection that has been at its handshake longest makes way. */
  private static final int MAX_HANDSHAKES = 1024;

  private static final int HANDSHAKE_READ_BYTES = 2 << 10;

  /** How much of its {@link Bounds} a server is using. */
  public record Load(int connections, int streams, long bufferedBytes, int waitingSteps) {}

  private final Set<Channel> connections = ConcurrentHashMap.newKeySet();
  private final Set<Channel> handshaking = new LinkedHashSet<>();
  private final @Nullable Tls tls;
  private final Bounds bounds;
  private final Gatekeeper gatekeeper;
  private final Capacity capacity;
  private final FairScheduler workers;
  private final Channel listener;
  private final Future<?> redispatch;

  public RpcServer(
      Transport transport,
      String name,
      InetSocketAddress address,
      Bounds bounds,
      Gatekeeper gatekeeper) {
    this(transport, name, address, bounds, gatekeeper, new Traffic(nanos -> {}, nanos -> {}));
  }

  public RpcServer(
      Transport transport,
      String name,
      InetSocketAddress address,
      Bounds bounds,
      Gatekeeper gatekeeper,
      Traffic traffic) {
    this.bounds = bounds;
    this.gatekeeper = gatekeeper;
    tls = transport.tlsFor(SSLFactory.Mode.SERVER);
    capacity = new Capacity(bounds, traffic);
    workers = new FairScheduler(name, bounds);
    listener = transport.listen(address, this::accept);
    redispatch = listener.eventLoop().scheduleWithFixedDelay(workers::dispatch, 1, 1, SECONDS);
  }

  private void accept(Channel channel) {
    connections.add(channel);
    beginHandshake(channel);
    channel
        .closeFuture()
        .addListener(
            closed -> {
              connections.remove(channel);
              endHandshake(channel);
            });
    ReadBuffers reads = new ReadBuffers(HANDSHAKE_READ_BYTES);
    channel.config().setRecvByteBufAllocator(reads);
    Doorway doorway = new Doorway(tls);
    PacketDecoder decoder = new PacketDecoder();
    BiFunction<Identity, Session, ServerConnection> admit =
        (caller, session) -> {
          capacity.admit(caller);
          channel
              .closeFuture()
              .addListener(closed -> capacity.connections.giveBack(caller.application(), 1));
          endHandshake(channel);
          channel.pipeline().remove(doorway);
          reads.limitTo(capacity::share);
          decoder.authenticated(bounds.messageBytes());
          return new ServerConnection(channel, decoder, caller, session, workers, capacity);
        };
    channel
        .pipeline()
        .addLast(doorway, decoder, new ServerHandshake(gatekeeper, capacity.traffic, admit));
  }

  private synchronized void beginHandshake(Channel channel) {
    handshaking.add(channel);
    if (handshaking.size() > MAX_HANDSHAKES) {
      Channel oldest = handshaking.iterator().next();
      handshaking.remove(oldest);
      Transport.hangUp(oldest);
    }
  }

  private synchronized void endHandshake(Channel channel) {
    handshaking.remove(channel);
  }

  public int port() {
    return ((InetSocketAddress) listener.localAddress()).getPort();
  }

  public Load load() {
    return new Load(
        connections.size(), capacity.streams.used(), capacity.buffered(), workers.waiting());
  }

  /** Starts to close the connections of these callers, which ends their calls. Never blocks. */
  public void disconnect(Predicate<Identity> callers) {
    connectionsOf(callers).forEach(Transport::hangUp);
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
    redispatch.cancel(false);
    listener.close().awaitUninterruptibly();
    for (Channel channel : List.copyOf(connections)) {
      channel.close().awaitUninterruptibly();
      // The pipeline hears of the close in a later task, and queues the calls' clean-up then.
      channel.eventLoop().submit(() -> {}).awaitUninterruptibly();
    }
    workers.close();
  }
}
