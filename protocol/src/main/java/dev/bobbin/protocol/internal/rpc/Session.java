package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Request;
import java.io.IOException;

/** Serves the requests of one authenticated caller. It runs on worker threads, several at once. */
@FunctionalInterface
public interface Session {

  /** An exception becomes the call's response, by way of {@link StatusException#of}. */
  Reply serve(Request request) throws IOException;

  /** The answer to a request that this kind of server does not know. */
  static StatusException unsupported(Request request) {
    return StatusException.invalid(
        "This server does not answer " + request.getBodyCase() + " requests");
  }
}
