package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.ProtocolLimits;
import java.time.Duration;

/**
 * What a server may use, whatever its callers do.
 *
 * @param workerThreads how many one application can occupy; one more is kept for the others
 * @param contendedThreads how many it keeps beside an application that asks for less
 * @param streams open calls, of which one with a long request counts as several
 * @param bufferBytes for bytes on their way in or out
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
   * For a server that only its own application can use. Its calls cannot resume, so it ends none.
   */
  public static ServerLimits inContainer(int workerThreads) {
    return new ServerLimits(
        workerThreads,
        workerThreads,
        1 << 24,
        1 << 28,
        1L << 60,
        ProtocolLimits.MAX_MESSAGE_BYTES,
        Duration.ofDays(36_500));
  }
}
