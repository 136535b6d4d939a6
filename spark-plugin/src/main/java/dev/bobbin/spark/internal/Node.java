package dev.bobbin.spark.internal;

import org.apache.spark.storage.BlockManagerId;

/** Where a shuffle service listens, or an executor that serves blocks itself. */
public record Node(String host, int port) {
  public static Node of(BlockManagerId location) {
    return new Node(location.host(), location.port());
  }

  @Override
  public String toString() {
    return host + ":" + port;
  }
}
