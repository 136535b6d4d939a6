package dev.bobbin.service.internal.runtime;

/** Shows the node's drain through JMX, and so on the NodeManager's web server, under its rules. */
public interface DrainMXBean {
  /** Returns a {@link dev.bobbin.protocol.internal.DrainStatus} as JSON. */
  String getStatus();
}
