package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/**
 * A server's answer to a request. The methods of one reply are called on worker threads, one at a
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

  /** Returns a source for an immutable direct buffer, which all callers share without a copy. */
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

  /** A download's bytes, which are produced only as fast as the caller reads them. */
  non-sealed interface Source extends Reply {
    /** Adds about {@link Batch#room} bytes, and returns whether more remain. */
    boolean fill(Batch batch) throws IOException;
  }

  /** Receives an upload. If it is closed before {@link #finish}, it must discard the bytes. */
  non-sealed interface Sink extends Reply {
    /** Writes the next bytes. The caller keeps ownership of the buffer. */
    void write(ByteBuf bytes) throws IOException;

    Response.Builder finish(UploadEnd end) throws IOException;
  }
}
