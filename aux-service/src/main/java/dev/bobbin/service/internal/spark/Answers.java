package dev.bobbin.service.internal.spark;

import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.spark.wire.ClientFrame;
import dev.bobbin.service.internal.spark.wire.Message;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;

/**
 * Turns one connection's requests into replies, for its running step.
 *
 * <p>A client tries again after a closed connection, and takes a failure as final, which costs a
 * stage. So only what another try would not change is answered with a failure; the rest is thrown.
 */
final class Answers implements AutoCloseable {
  private static final int MAX_ERROR_CHARACTERS = 1000;

  private final FlowControl link;
  private final Streams streams;
  private final Rpcs rpcs;

  Answers(FlowControl link, SparkRegistry registry) {
    this.link = link;
    streams = new Streams(link);
    rpcs = new Rpcs(link, registry, streams);
  }

  String application() {
    return rpcs.application();
  }

  int streamCount() {
    return streams.size();
  }

  /** Returns null for a fetch that has to wait for a stream. */
  Reply.@Nullable Source to(ClientFrame request) {
    if (request instanceof ClientFrame.BlockRequest block) {
      try {
        return streams.answer(block);
      } catch (IOException | RuntimeException e) {
        return sending(block.failure(errorFor(e)));
      }
    }
    ClientFrame.Rpc rpc = (ClientFrame.Rpc) request;
    try {
      RpcWork work = rpcs.start(rpc);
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
            ? new StatusException(Status.NOT_FOUND, "There is no file " + missing.getFile())
            : cause instanceof AccessDeniedException denied
                ? StatusException.invalid("The NodeManager may not read " + denied.getFile())
                : StatusException.of(cause);
    if (failure.status() == Status.IO_ERROR || failure.status() == Status.INTERNAL) {
      throw failure;
    }
    String error = String.valueOf(failure.getMessage());
    String shortened = error.substring(0, Math.min(error.length(), MAX_ERROR_CHARACTERS));
    link.failed(new StatusException(failure.status(), shortened));
    return shortened;
  }

  @Override
  public void close() {
    streams.close();
  }
}
