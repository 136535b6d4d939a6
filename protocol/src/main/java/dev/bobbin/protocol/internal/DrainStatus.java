package dev.bobbin.protocol.internal;

import java.util.List;

/**
 * What keeps a node from being switched off. The service publishes it as JSON, in a JMX bean that
 * the NodeManager's web server shows.
 *
 * @param draining whether the service has seen that YARN is decommissioning the node
 * @param applications those that would lose something
 */
public record DrainStatus(boolean draining, List<Remainder> applications) {
  /** The bean's name within the NodeManager's. */
  public static final String BEAN = "BobbinDrain";

  /**
   * What one application would lose.
   *
   * @param blocks the blocks and map outputs that it has nowhere else, as far as it has said
   * @param obstacles why some of it does not move
   */
  public record Remainder(
      String application, int containers, long blocks, long bytes, List<String> obstacles) {}

  public boolean isDrained() {
    return draining && applications.isEmpty();
  }
}
