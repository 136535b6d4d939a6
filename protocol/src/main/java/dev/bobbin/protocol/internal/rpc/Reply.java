package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/**
 * How a server answers a request. The methods of one reply are called on worker threads, one at a
 * time, and {@link #close} is called exactly once, however the call ends.
 */
public sealed interface Reply extends Closeable {

  @Override
  default void close() throws IOException {}

  static Reply ok() {
    return of(Response.newBuilder());
  }

  static Reply of(Response.Builder response) {
    return new Answer(CompletableFuture.completedFuture(response));
  }

  /**
   * Sends a direct buffer that never changes. Any number of callers cost no more memory than one.
   */
  static Source sharing(ByteBuffer bytes) {
    ByteBuffer rest = bytes.duplicate();
    return batch -> {
      batch.share(rest);
      return rest.hasRemaining();
    };
  }

  /** A response, now or later. It is cancelled if the caller goes away first. */
  record Answer(CompletableFuture<Response.Builder> response) implements Reply {
    @Override
    public void close() {
      response.cancel(false);
    }
  }

  /** Bytes for the caller, asked for only as fast as the caller takes them. */
  non-sealed interface Source extends Reply {
    /** Adds about {@link Batch#room} bytes, and returns whether more remain. */
    boolean fill(Batch batch) throws IOException;
  }

  /** Takes the caller's bytes. If it is closed before {@link #finish}, they must leave no trace. */
  non-sealed interface Sink extends Reply {
    /** The buffer stays the caller's. */
    void write(ByteBuf bytes) throws IOException;

    Response.Builder finish(UploadEnd end) throws IOException;
  }
}
