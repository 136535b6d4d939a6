package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Retry;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.zip.CRC32C;
import org.apache.hadoop.security.ssl.SSLFactory;
import org.jspecify.annotations.Nullable;

/**
 * Calls servers as one identity, over one connection to each. Every failure is a {@link
 * StatusException}, and every wait ends after the timeout.
 */
public final class RpcClient implements AutoCloseable {
  /**
   * The failures after which connecting is retried. YARN may start a container before it has told
   * the node's service about the application, and a handshake may be cut off or damaged.
   */
  private static final Set<Status> RETRIABLE_CONNECT_FAILURES =
      Set.of(Status.UNKNOWN_APPLICATION, Status.BUSY, Status.CORRUPT);

  private static final Duration CONNECT_RETRY_TIMEOUT = Duration.ofSeconds(5);

  private final Transport transport;
  private final Identity self;
  private final Secret secret;
  private final Duration timeout;
  private final @Nullable Address ownNode;
  private final DirectMemoryLimiter directMemory = new DirectMemoryLimiter();
  private final Map<Address, CompletableFuture<ClientConnection>> connections =
      new ConcurrentHashMap<>();

  public RpcClient(Transport transport, Identity self, Secret secret, Duration timeout) {
    this(transport, self, secret, timeout, null);
  }

  /**
   * {@code ownNode} is this node's service, which is called through its Unix socket if it can be.
   */
  public RpcClient(
      Transport transport,
      Identity self,
      Secret secret,
      Duration timeout,
      @Nullable Address ownNode) {
    this.ownNode = transport.hasLocalSockets() ? ownNode : null;
    transport.tlsFor(SSLFactory.Mode.CLIENT);
    this.transport = transport;
    this.self = self;
    this.secret = secret;
    this.timeout = timeout;
  }

  /** Returns the response, whose status is OK. */
  public Response call(Address server, Request.Builder request) {
    return await(send(server, request), server);
  }

  /** Starts a call that has no deadline of its own. Cancelling the result cancels the call. */
  @SuppressWarnings("FutureReturnValueIgnored") // Each outcome is passed to the result.
  public CompletableFuture<Response> send(Address server, Request.Builder request) {
    Request built = request.build();
    CompletableFuture<Response> response = new CompletableFuture<>();
    connect(server)
        .thenAccept(connection -> connection.start(built, response, ByteBuf::release, () -> {}))
        .whenComplete(
            (started, failure) -> {
              if (failure != null) {
                response.completeExceptionally(failure);
                Threads.logIfError(failure);
              }
            });
    return response;
  }

  /** Starts a download that holds about {@code window} unread bytes at most. */
  public Download download(Address server, Request.Builder request, int window) {
    return download(server, request, window, timeout);
  }

  /** As {@link #download(Address, Request.Builder, int)}, but no wait is longer than a limit. */
  public Download download(Address server, Request.Builder request, int window, Duration limit) {
    Duration wait = limit.compareTo(timeout) < 0 ? limit : timeout;
    ClientConnection connection = ClientConnection.await(connect(server).copy(), server, wait);
    Request built = request.setWindow(window).build();
    return new Download(connection, built, wait, directMemory, transport.nanoClock());
  }

  public Upload upload(Address server, Request.Builder request) {
    return new Upload(awaitConnection(server), request.build(), timeout);
  }

  public Payload newPayload(int maxBytes) {
    return transport.newPayload(maxBytes);
  }

  /** Uploads a payload as one call. Cancelling the result cancels the call. */
  @SuppressWarnings("FutureReturnValueIgnored") // A failed write closes the connection.
  public CompletableFuture<Response> send(
      Address server, Request.Builder request, Payload payload, UploadEnd.Builder end) {
    ClientConnection connection = awaitConnection(server);
    CompletableFuture<Response> response = new CompletableFuture<>();
    int call = connection.start(request.build(), response, ByteBuf::release, () -> {});
    CRC32C crc = new CRC32C();
    payload.writeTo(connection.channel(), call, crc);
    connection.send(Packet.Type.UPLOAD_END, call, end.setChecksum((int) crc.getValue()).build());
    return response;
  }

  /** Waits for what {@link #send} returned, and cancels it if the wait fails. */
  public <T> T await(CompletableFuture<T> result, Address server) {
    return ClientConnection.await(result, server, timeout);
  }

  /** As {@link #await(CompletableFuture, Address)}, for work that is known to take longer. */
  public <T> T await(CompletableFuture<T> result, Address server, Duration extra) {
    return ClientConnection.await(result, server, timeout.plus(extra));
  }

  /** As {@link #await(CompletableFuture, Address)}, for at most this long. */
  public <T> T awaitWithin(CompletableFuture<T> result, Address server, Duration limit) {
    return ClientConnection.await(result, server, limit.compareTo(timeout) < 0 ? limit : timeout);
  }

  /** Fails the calls to a server that is gone or silent. The next call reconnects. */
  @SuppressWarnings("FutureReturnValueIgnored") // A connection that never opened needs no closing.
  public void disconnect(Address server) {
    CompletableFuture<ClientConnection> connection = connections.remove(server);
    if (connection != null) {
      connection.thenAccept(ClientConnection::close);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Callers get the outcome from the result.
  private CompletableFuture<ClientConnection> connect(Address server) {
    CompletableFuture<ClientConnection> existing = connections.get(server);
    if (existing != null) {
      return existing;
    }
    CompletableFuture<ClientConnection> fresh = new CompletableFuture<>();
    existing = connections.putIfAbsent(server, fresh);
    if (existing != null) {
      return existing;
    }
    Retry retry = new Retry(Duration.ofMillis(100), Duration.ofMillis(250), transport.nanoClock());
    Runnable unregister = () -> connections.remove(server, fresh);
    // Resolve the name on this thread, because the look-up would block an event loop. Do it inside
    // the chain, so that any exception completes the future that others may be waiting for.
    CompletableFuture.completedFuture(server)
        .thenApply(named -> new InetSocketAddress(named.host(), named.port()))
        .thenCompose(resolved -> connectWithRetries(server, resolved, unregister, retry))
        .whenComplete(
            (connection, failure) -> {
              if (failure == null) {
                fresh.complete(connection);
              } else {
                unregister.run();
                fresh.completeExceptionally(asFailureToConnect(failure));
              }
            });
    return fresh;
  }

  /** Waits on a copy of the future, so that one caller's timeout does not cancel it for all. */
  private ClientConnection awaitConnection(Address server) {
    return await(connect(server).copy(), server);
  }

  /** Reports a damaged handshake as UNAVAILABLE, so that it is not taken for damaged data. */
  private static Throwable asFailureToConnect(Throwable failure) {
    StatusException known = StatusException.of(failure);
    return known.status() == Status.CORRUPT
        ? new StatusException(Status.UNAVAILABLE, String.valueOf(known.getMessage()), known)
        : failure;
  }

  /**
   * Turns to TCP after any failure of the Unix socket. A container may have a network of its own,
   * an older service has no such socket, and what answers there may not be the service.
   */
  private CompletableFuture<ClientConnection> connectOnce(
      Address server, InetSocketAddress resolved, Runnable onClose) {
    Function<SocketAddress, CompletableFuture<ClientConnection>> through =
        socket -> new ClientHandshake(transport, server, self, secret, onClose).connect(socket);
    return server.equals(ownNode) && server.store() != 0
        ? through
            .apply(LocalSocket.of(server.port(), server.store()))
            .exceptionallyCompose(failure -> through.apply(resolved))
        : through.apply(resolved);
  }

  private CompletableFuture<ClientConnection> connectWithRetries(
      Address server, InetSocketAddress resolved, Runnable onClose, Retry retry) {
    return connectOnce(server, resolved, onClose)
        .exceptionallyCompose(
            failure -> {
              if (!retry.isWithin(CONNECT_RETRY_TIMEOUT)
                  || !RETRIABLE_CONNECT_FAILURES.contains(StatusException.of(failure).status())) {
                return CompletableFuture.failedFuture(failure);
              }
              Executor later =
                  CompletableFuture.delayedExecutor(
                      retry.nextPause().toMillis(), MILLISECONDS, transport.loops());
              return CompletableFuture.runAsync(() -> {}, later)
                  .thenCompose(ignored -> connectWithRetries(server, resolved, onClose, retry));
            });
  }

  @Override
  public void close() {
    connections.keySet().forEach(this::disconnect);
  }
}
