package dev.bobbin.service.internal.front.spark;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.front.spark.wire.ClientFrame;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/**
 * Turns one connection's requests into replies. Only the connection's running step uses it.
 *
 * <p>Spark's client retries after a closed connection, but takes a failure response as final, which
 * costs a stage. So only what a retry would not change gets a failure response. Any other failure
 * is thrown, and closes the connection.
 */
final class RequestDispatcher implements AutoCloseable {
  private static final int MAX_ERROR_CHARACTERS = 1000;

  private final FlowControl flow;
  private final Streams streams;
  private final RpcHandlers handlers;

  RequestDispatcher(FlowControl flow, SparkApplications applications) {
    this.flow = flow;
    streams = new Streams(flow);
    handlers = new RpcHandlers(flow, applications, streams);
  }

  String application() {
    return handlers.application();
  }

  int streamCount() {
    return streams.size();
  }

  /** Returns the reply to a request, or null for a fetch that has to wait for a stream. */
  Reply.@Nullable Source replyTo(ClientFrame request) {
    if (request instanceof ClientFrame.BlockRequest block) {
      try {
        return streams.answer(block);
      } catch (IOException | RuntimeException e) {
        return sending(block.failure(errorFor(e)));
      }
    }
    ClientFrame.Rpc rpc = (ClientFrame.Rpc) request;
    try {
      RpcWork work = handlers.start(rpc);
      return work == null ? null : new RpcReply(rpc, work);
    } catch (RuntimeException e) {
      return sending(rpc.failure(errorFor(e)));
    }
  }

  private final class RpcReply implements Reply.Source {
    private final ClientFrame.Rpc rpc;
    private final RpcWork work;
    private Reply.@Nullable Source frame;

    RpcReply(ClientFrame.Rpc rpc, RpcWork work) {
      this.rpc = rpc;
      this.work = work;
    }

    @Override
    public boolean fill(Batch batch) throws IOException {
      if (frame == null) {
        try {
          Message answer = work.advance();
          frame = answer == null ? null : sending(rpc.response(answer));
        } catch (IOException | RuntimeException e) {
          frame = sending(rpc.failure(errorFor(e)));
        }
      }
      return frame == null || frame.fill(batch);
    }

    @Override
    public void close() {
      work.close();
    }
  }

  private static Reply.Source sending(ByteBuffer frame) {
    return batch -> {
      int count = Math.min(frame.remaining(), batch.room());
      batch.write(frame.slice(frame.position(), count));
      return frame.position(frame.position() + count).hasRemaining();
    };
  }

  private String errorFor(Exception thrown) {
    Throwable cause =
        thrown instanceof UncheckedIOException unchecked
            ? requireNonNull(unchecked.getCause())
            : thrown;
    StatusException failure =
        cause instanceof NoSuchFileException missing
            ? StatusException.notFound("There is no file " + missing.getFile())
            : cause instanceof AccessDeniedException denied
                ? StatusException.invalid("The NodeManager may not read " + denied.getFile())
                : StatusException.of(cause);
    if (failure.status() == Status.IO_ERROR || failure.status() == Status.INTERNAL) {
      throw failure;
    }
    String error = String.valueOf(failure.getMessage());
    String shortened = error.substring(0, Math.min(error.length(), MAX_ERROR_CHARACTERS));
    report(new StatusException(failure.status(), shortened));
    return shortened;
  }

  /**
   * Counts and logs a failure. Without authentication the server knows only the client's address,
   * so this adds the application.
   */
  void report(Throwable thrown) {
    StatusException failure = StatusException.of(thrown);
    flow.failed(
        flow.caller() != null || application().isEmpty()
            ? failure
            : new StatusException(
                failure.status(), application() + ": " + failure.getMessage(), failure.getCause()));
  }

  @Override
  public void close() {
    streams.close();
  }
}
