package dev.bobbin.protocol.internal;

import dev.bobbin.protocol.internal.wire.Endpoint;

/**
 * Where a server listens.
 *
 * @param store for a node's service, the store that the caller expects to find there; zero for any
 */
public record Address(String host, int port, long store) {
  public Address(String host, int port) {
    this(host, port, 0);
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
    return host + ":" + port;
  }
}
