package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.Identity;
import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.hadoop.security.ssl.SSLFactory;
import org.jspecify.annotations.Nullable;

/**
 * Listens on a port, authenticates each connection, and runs its calls on worker threads. Further
 * ports share its bounds and its workers.
 */
public final class RpcServer implements AutoCloseable {
  /** Past this, the connection that has been at its handshake longest makes way. */
  private static final int MAX_HANDSHAKES = 1024;

  /** A client that is cut off, having been slow to start, dials again. */
  private static final Duration HANDSHAKE_TIME = Duration.ofSeconds(5);

  /** How much of its {@link ServerLimits} a server is using. */
  public record Load(int connections, int streams, long bufferedBytes, int waitingSteps) {}

  private final List<Channel> listeners = new CopyOnWriteArrayList<>();
  private final Set<FlowControl> connections = ConcurrentHashMap.newKeySet();
  private final Set<Channel> handshaking = new LinkedHashSet<>();
  private final Transport transport;
  private final @Nullable Tls tls;
  private final ServerLimits bounds;
  private final Authenticator gatekeeper;
  private final ServerUsage capacity;
  private final FairScheduler workers;
  private final int port;
  private final Future<?> redispatch;

  public RpcServer(
      Transport transport,
      String name,
      InetSocketAddress address,
      ServerLimits bounds,
      Authenticator gatekeeper) {
    this(transport, name, address, bounds, gatekeeper, new Traffic(nanos -> {}, nanos -> {}));
  }

  public RpcServer(
      Transport transport,
      String name,
      InetSocketAddress address,
      ServerLimits bounds,
      Authenticator gatekeeper,
      Traffic traffic) {
    this.transport = transport;
    this.bounds = bounds;
    this.gatekeeper = gatekeeper;
    tls = transport.tlsFor(SSLFactory.Mode.SERVER);
    capacity = new ServerUsage(bounds, traffic);
    workers = new FairScheduler(name, bounds);
    port = listen(address, HANDSHAKE_TIME, this::speakBobbin);
    redispatch =
        transport
            .loops()
            .scheduleWithFixedDelay(
                Threads.guarded("dispatch", transport.loops(), workers::dispatch), 1, 1, SECONDS);
  }

  /**
   * Opens a port and returns its number.
   *
   * @param handshakeTime how long a connection has until it is {@link FlowControl#admit admitted}
   * @param protocol sets up each connection, on its event loop
   */
  public int listen(
      InetSocketAddress address, Duration handshakeTime, Consumer<FlowControl> protocol) {
    Channel listener =
        transport.listen(address, channel -> protocol.accept(accept(channel, handshakeTime)));
    listeners.add(listener);
    return ((InetSocketAddress) listener.localAddress()).getPort();
  }

  private FlowControl accept(Channel channel, Duration handshakeTime) {
    FlowControl link =
        new FlowControl(channel, handshakeTime, capacity, workers, () -> endHandshake(channel));
    connections.add(link);
    beginHandshake(channel);
    channel
        .closeFuture()
        .addListener(
            closed -> {
              connections.remove(link);
              endHandshake(channel);
            });
    return link;
  }

  private void speakBobbin(FlowControl link) {
    PreAuthLimiter doorway = new PreAuthLimiter(tls);
    PacketDecoder decoder = new PacketDecoder();
    Function<Session, ServerConnection> admit =
        session -> {
          ServerConnection connection = new ServerConnection(link, decoder, session);
          link.admit(connection);
          link.channel().pipeline().remove(doorway);
          decoder.authenticated(bounds.messageBytes());
          return connection;
        };
    link.channel()
        .pipeline()
        .addLast(doorway, decoder, new ServerHandshake(link, gatekeeper, admit));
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
    return port;
  }

  public Load load() {
    return new Load(
        connections.size(), capacity.streams.used(), capacity.buffered(), workers.waiting());
  }

  /** Starts to close the connections of these callers, which ends their calls. Never blocks. */
  public void disconnect(Predicate<Identity> callers) {
    connectionsOf(callers).forEach(FlowControl::hangUp);
  }

  /** Returns whether any of these callers is connected. */
  public boolean isConnected(Predicate<Identity> callers) {
    return connectionsOf(callers).findAny().isPresent();
  }

  private Stream<FlowControl> connectionsOf(Predicate<Identity> callers) {
    return connections.stream()
        .filter(
            link -> {
              Identity caller = link.caller();
              return caller != null && callers.test(caller);
            });
  }

  @Override
  public void close() {
    redispatch.cancel(false);
    listeners.forEach(listener -> listener.close().awaitUninterruptibly());
    for (FlowControl link : List.copyOf(connections)) {
      Channel channel = link.channel();
      channel.close().awaitUninterruptibly();
      // The pipeline hears of the close in a later task, and queues the calls' clean-up then.
      channel.eventLoop().submit(() -> {}).awaitUninterruptibly();
    }
    workers.close();
  }
}
