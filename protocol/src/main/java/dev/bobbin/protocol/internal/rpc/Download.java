package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Credit;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A stream of the bytes that a server sends for one call, to be read by one thread. The server gets
 * credit only for what was read, so a slow reader holds back its own call and no other.
 *
 * <p>The stream ends only once the server has confirmed how much it sent. Any other end is a {@link
 * StatusException}, thrown after the bytes that came before it.
 */
public final class Download extends InputStream {
  private final ClientConnection connection;
  private final Duration timeout;
  private final DirectMemoryLimiter directMemory;
  private final LongSupplier nanoClock;
  private final int window;
  private final int call;
  private final CompletableFuture<Response> response = new CompletableFuture<>();

  @GuardedBy("this")
  private final Queue<ByteBuf> arrived = new ArrayDeque<>();

  @GuardedBy("this")
  private boolean closed;

  private ByteBuf current = Unpooled.EMPTY_BUFFER;
  private long received;
  private long credited;

  @SuppressWarnings("FutureReturnValueIgnored") // The reader looks at the outcome.
  Download(
      ClientConnection connection,
      Request request,
      Duration timeout,
      DirectMemoryLimiter directMemory,
      LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    this.directMemory = directMemory;
    this.connection = connection;
    this.timeout = timeout;
    window = request.getWindow();
    response.whenComplete((result, failure) -> wake());
    call = connection.start(request, response, this::arrive, this::wake);
  }

  private synchronized void arrive(ByteBuf bytes) {
    if (closed) {
      bytes.release();
    } else {
      arrived.add(directMemory.enqueued(bytes));
    }
  }

  private synchronized void wake() {
    notifyAll();
  }

  /** Waits for a byte or the end, and returns whether it was a byte. */
  public boolean hasMore() {
    if (current.isReadable()) {
      return true;
    }
    current.release();
    current = Unpooled.EMPTY_BUFFER;
    if (received - credited >= window / 4 && !response.isDone()) {
      Credit credit = Credit.newBuilder().setBytes((int) (received - credited)).build();
      connection.send(Packet.Type.CREDIT, call, credit);
      credited = received;
    }
    ByteBuf next = take();
    if (next == null) {
      long sent = ClientConnection.await(response, connection.server(), timeout).getSent();
      if (sent != received) {
        throw StatusException.corrupt(
            connection.server() + " sent " + sent + " bytes, but " + received + " arrived");
      }
      return false;
    }
    directMemory.dequeued(next);
    current = next;
    received += next.readableBytes();
    return true;
  }

  private synchronized @Nullable ByteBuf take() {
    if (closed) {
      throw new IllegalStateException("The download is closed");
    }
    long deadline = nanoClock.getAsLong() + timeout.toNanos();
    while (arrived.isEmpty() && !response.isDone()) {
      long left = deadline - nanoClock.getAsLong();
      if (left <= 0) {
        throw ClientConnection.timedOut(connection.server(), timeout);
      }
      try {
        NANOSECONDS.timedWait(this, left);
      } catch (InterruptedException e) {
        throw StatusException.interrupted(e);
      }
    }
    return arrived.poll();
  }

  @Override
  public int read() {
    return hasMore() ? current.readUnsignedByte() : -1;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    if (length == 0) {
      return 0;
    }
    if (!hasMore()) {
      return -1;
    }
    int count = Math.min(length, current.readableBytes());
    current.readBytes(target, offset, count);
    return count;
  }

  /** Releases what is buffered and, if the call is still open, stops the server. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      arrived.forEach(directMemory::dequeued);
      arrived.forEach(ByteBuf::release);
      arrived.clear();
    }
    current.release();
    current = Unpooled.EMPTY_BUFFER;
    response.cancel(false);
  }
}
