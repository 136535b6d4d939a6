package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Request;
import java.io.IOException;

/** Serves the requests of one authenticated caller. It runs on worker threads, several at once. */
@FunctionalInterface
public interface Session {

  /** Answers a request. An exception becomes the response, through {@link StatusException#of}. */
  Reply serve(Request request) throws IOException;

  /** Returns the failure for a request that this kind of server does not support. */
  static StatusException unsupported(Request request) {
    return StatusException.invalid(
        "This server does not answer " + request.getBodyCase() + " requests");
  }
}
