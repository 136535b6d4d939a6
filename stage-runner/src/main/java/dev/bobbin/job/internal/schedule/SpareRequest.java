package dev.bobbin.job.internal.schedule;

import dev.bobbin.protocol.internal.NodeId;
import java.time.Duration;
import java.util.OptionalLong;

/** Requests an extra executor for a round whose tasks fail or hang on all that it has. */
final class SpareRequest {
  /** How long a task on its last try waits for a spare executor. */
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** How long after the timeout no other spare is requested. */
  private static final Duration COOLDOWN = Duration.ofMinutes(5);

  private final Cluster cluster;
  private OptionalLong deadline = OptionalLong.empty();

  SpareRequest(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Requests a spare, if possible on another node, unless one was requested recently. */
  void request(NodeId avoided) {
    long now = cluster.nanoTime();
    if (deadline.isEmpty() || now - deadline.getAsLong() >= COOLDOWN.toNanos()) {
      deadline = OptionalLong.of(now + (cluster.addSpare(avoided) ? TIMEOUT.toNanos() : 0));
    }
  }

  boolean isPending() {
    return deadline.isPresent() && cluster.nanoTime() - deadline.getAsLong() < 0;
  }
}
