package dev.bobbin.protocol.internal;

import dev.bobbin.protocol.internal.wire.Endpoint;

/**
 * Identifies a node by its service. The address names the service's store too, so a node that has
 * restarted without its blocks has another id.
 */
public record NodeId(Address address) {
  /** Returns the node of a container that uses no service there, such as a job's driver. */
  public static NodeId withoutService(String host) {
    return new NodeId(new Address(host, 0));
  }

  public static NodeId of(Endpoint endpoint) {
    return new NodeId(Address.of(endpoint));
  }

  public boolean hasService() {
    return address.port() != 0;
  }

  public String host() {
    return address.host();
  }

  public Endpoint toWire() {
    return address.toWire();
  }

  @Override
  public String toString() {
    return hasService() ? address.toString() : host();
  }
}
