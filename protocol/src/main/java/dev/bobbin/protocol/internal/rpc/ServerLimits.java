package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.ProtocolLimits;
import java.time.Duration;

/**
 * The limits on a server's resources, which hold whatever its callers do.
 *
 * @param workerThreads the most threads that one application can occupy; one more is kept for
 *     others
 * @param contendedThreads the threads that an application keeps when another demands fewer
 * @param streams the most open calls; one with a long request counts as several
 * @param bufferBytes the memory for bytes that wait to be sent or processed
 * @param idleTimeout how long a caller may stall before its call or connection is ended
 */
public record ServerLimits(
    int workerThreads,
    int contendedThreads,
    int connections,
    int streams,
    long bufferBytes,
    int messageBytes,
    Duration idleTimeout) {
  /**
   * Returns the limits for a server that only its own application can use: just threads and message
   * size are limited. There is no timeout, because its calls cannot be resumed.
   */
  public static ServerLimits inContainer(int workerThreads) {
    return new ServerLimits(
        workerThreads,
        workerThreads,
        /* connections= */ Integer.MAX_VALUE,
        /* streams= */ Integer.MAX_VALUE,
        /* bufferBytes= */ Long.MAX_VALUE,
        ProtocolLimits.MAX_MESSAGE_BYTES,
        /* idleTimeout= */ Duration.ofNanos(Long.MAX_VALUE));
  }
}
