package dev.bobbin.service.internal.runtime;

import dev.bobbin.protocol.internal.rpc.RpcServer;
import java.nio.ByteBuffer;

/**
 * One protocol that the service speaks. A front owns its wire format, its authentication and the
 * layout of its recovery records. All else it shares through {@link FrontContext}.
 *
 * <p>Its constructor {@link Applications#restore restores} its applications. That happens before
 * the disks are swept, so it must not use their blocks yet.
 */
public interface Front extends AutoCloseable {
  /** Returns the YARN service through which its applications register. Fronts may share one. */
  String service();

  /** Returns whether service data that came through that service is meant for this front. */
  boolean accepts(ByteBuffer data);

  /**
   * Registers a container's application in {@link Applications}. It runs on YARN's dispatcher, so
   * it must not block.
   *
   * @param attempt of the container, or zero if that is not known
   */
  void register(String application, String user, int attempt, ByteBuffer data);

  /**
   * Starts to serve on the shared server, and returns the metadata that YARN gives to containers.
   * Of the fronts that share a service, only the first one's is used.
   */
  ByteBuffer listen(RpcServer server);

  /** Stops the front's own threads. The server has closed its connections by then. */
  @Override
  default void close() {}
}
