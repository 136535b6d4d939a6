package dev.bobbin.protocol.internal;

import dev.bobbin.protocol.internal.wire.Endpoint;

/**
 * Where a server listens. A node is known by the address of its service.
 *
 * @param store the identity of a node's store, so that one which has lost its blocks is another
 *     node; zero for any
 */
public record Address(String host, int port, long store) {
  public Address(String host, int port) {
    this(host, port, 0);
  }

  /** The node of a container that uses no service there, as a job's driver. Nobody dials it. */
  public static Address hostOnly(String host) {
    return new Address(host, 0);
  }

  public boolean isHostOnly() {
    return port == 0;
  }

  public static Address of(Endpoint endpoint) {
    return new Address(endpoint.getHost(), endpoint.getPort(), endpoint.getStore());
  }

  public Endpoint toWire() {
    return Endpoint.newBuilder().setHost(host).setPort(port).setStore(store).build();
  }

  /** Reads {@code host:port}. */
  public static Address parse(String text) {
    int colon = text.lastIndexOf(':');
    return new Address(text.substring(0, colon), Integer.parseInt(text.substring(colon + 1)));
  }

  @Override
  public String toString() {
    return isHostOnly() ? host : host + ":" + port;
  }
}
